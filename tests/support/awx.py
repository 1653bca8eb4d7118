"""Writing an export as `awx export` does."""

OPS = {"name": "Ops", "type": "organization"}
_KIND_OF_TYPE = {"Machine": "ssh", "Source Control": "scm", "Vault": "vault"}


def key(kind, name, organization=OPS, **more):
    return {"organization": organization, "name": name, "type": kind, **more}


def thing(kind, name, organization=OPS, /, **fields):
    own = {"name": name, "organization": organization}
    return own | fields | {"natural_key": key(kind, name, organization)}


def credential_type(name):
    return {"name": name, "kind": _KIND_OF_TYPE.get(name, "cloud"), "type": "credential_type"}


def credential(name, kind, **inputs):
    natural_key = key("credential", name, credential_type=credential_type(kind))
    fields = {"name": name, "credential_type": credential_type(kind), "inputs": inputs}
    return fields | {"natural_key": natural_key}


def project(name, url, **fields):
    return thing("project", name, scm_type="git", scm_url=url, scm_branch="", **fields)


def inventory(name, hosts=(), groups=(), variables="---", **fields):
    related = {"hosts": list(hosts), "groups": list(groups)}
    return thing("inventory", name, kind="", variables=variables, related=related) | fields


def job_template(name, playbook="site.yml", on="Fleet", organization=OPS, **fields):
    own = {"project": key("project", "Site"), "inventory": on and key("inventory", on)}
    own |= {"playbook": playbook, "job_type": "run", "extra_vars": "", "forks": 0, "timeout": 0}
    return thing("job_template", name, organization, **own | fields)


def node(identifier, target=None, converges=False, approval=None, extra_data=None, **edges):
    """`edges` has the children's identifiers for success, failure and always."""
    related = {
        f"{on}_nodes": [{"identifier": each} for each in edges.get(on, [])]
        for on in ("success", "failure", "always")
    }
    if approval:
        related["create_approval_template"] = {"name": approval, "description": "", "timeout": 0}
    return {
        "identifier": identifier,
        "all_parents_must_converge": converges,
        "unified_job_template": target and target.get("natural_key", target),
        "extra_data": extra_data or {},
        "related": related,
    }


def workflow(name, *nodes, related=None, **fields):
    related = {"workflow_nodes": list(nodes)} | (related or {})
    return thing("workflow_job_template", name, **{"extra_vars": ""} | fields, related=related)


def schedule(name, target, rrule, **fields):
    natural_key = {"unified_job_template": target, "name": name, "type": "schedule"}
    return {"name": name, "rrule": rrule, "enabled": True, **fields, "natural_key": natural_key}


def survey(*questions):
    return {"name": "", "description": "", "spec": list(questions)}


def question(variable, kind="text", **fields):
    asked = {"variable": variable, "question_name": variable.title(), "type": kind}
    return asked | {"required": False, "default": ""} | fields


def basics(url="https://git.example.com/site.git"):
    return {"projects": [project("Site", url)], "inventory": [inventory("Fleet")]}
