"""AWX's inventories, with their hosts, groups and sources."""

import re

from playdeck.formats.listing import first_few
from playdeck.formats.yaml_text import dump_yaml
from playdeck.importing.awx.credentials import Credentials
from playdeck.importing.awx.export import Export, in_words, key_of, name_of, needed, related
from playdeck.importing.outcome import Body, LeftOut, Outcome, Topic, one_line, without_blanks
from playdeck.importing.shared import variables_in

_PLUGINS = {
    "ec2": "amazon.aws.aws_ec2",
    "gce": "google.cloud.gcp_compute",
    "azure_rm": "azure.azcollection.azure_rm",
    "vmware": "community.vmware.vmware_vm_inventory",
    "openstack": "openstack.cloud.openstack",
    "satellite6": "theforeman.foreman.foreman",
    "rhv": "ovirt.ovirt.ovirt",
    "terraform": "cloud.terraform.terraform_state",
}


def carry_inventory(
    inventory: Body, export: Export, credentials: Credentials, outcome: Outcome
) -> None:
    about = in_words(inventory)
    if kind := inventory.get("kind"):
        raise LeftOut(f"It is a {kind} inventory. Use the one that it draws on, with a `limit`.")
    sources = [
        each
        for each in export.all("inventory_sources")
        if key_of(each["inventory"]) == key_of(inventory)
    ]
    body: Body = {"credential": []}
    plugins: list[str] = []
    for source in sources:
        with outcome.carrying(in_words(source)):
            _add_source(source, body, plugins, outcome)
            body["credential"] += filter(None, [credentials.carry(source.get("credential"))])
    hosts = related(inventory, "hosts")
    if (is_dynamic := bool(plugins or body.get("path"))) and hosts:
        text = "since its source lists them. Add any that were typed in by hand."
        outcome.note(Topic.LEFT_OUT, about, f"The hosts {_some(hosts)}, {text}")
    elif disabled := [each for each in hosts if not each.get("enabled", True)]:
        outcome.note(Topic.LEFT_OUT, about, f"The disabled hosts {_some(disabled)}.")
    hosts = [] if is_dynamic else [each for each in hosts if each.get("enabled", True)]
    if not (hosts or is_dynamic):
        outcome.note(
            Topic.DIFFERENT, about, "It has no hosts in these files. Add them, if it had any."
        )
    own = _hosts_and_groups(inventory, hosts)
    texts = [dump_yaml(own or {"all": {"hosts": {}}})] if own or not is_dynamic else []
    texts += plugins
    first = {} if body.get("path") else {"inventory_text": texts.pop(0)}
    body["credential"] = list(dict.fromkeys(body["credential"]))
    outcome.add(
        "inventories",
        name_of("inventories", inventory, outcome),
        first | body | {"more_texts": texts},
    )


def _add_source(source: Body, body: Body, plugins: list[str], outcome: Outcome) -> None:
    about, settings = in_words(source), variables_in(source.get("source_vars"), "source variables")
    if source["source"] == "scm" and source.get("source_project"):
        project = needed("projects", source["source_project"], outcome)
        if body.setdefault("project", project) != project:
            raise LeftOut("An inventory takes files from only one project. Move this one there.")
        body.setdefault("path", []).append(source.get("source_path") or ".")
        if settings:
            text = f"Its variables {', '.join(settings)}. Give them in the `env` of a credential."
            outcome.note(Topic.LEFT_OUT, about, text)
    elif plugin := settings.get("plugin") or _PLUGINS.get(source["source"]):
        plugins.append(dump_yaml({"plugin": plugin} | settings))
        text = (
            f"The projects that run on it must list the collection of {plugin} in their "
            "requirements."
        )
        outcome.note(Topic.DIFFERENT, about, text)
    else:
        raise LeftOut(
            f"There is no plugin for {one_line(source['source'])} here. Save its hosts by hand."
        )
    for field in ("host_filter", "limit", "enabled_var", "scm_branch"):
        if source.get(field):
            text = f"Its {field}, so it may list other hosts. Look at them before the first run."
            outcome.note(Topic.LEFT_OUT, about, text)
    outcome.note(
        Topic.DIFFERENT, about, "It is read anew for each run, unless its plugin has a cache."
    )


def _hosts_and_groups(inventory: Body, hosts: list[Body]) -> Body:
    """In Ansible's YAML form. A host's variables stand once, under `all`."""
    variables = {
        h["name"]: variables_in(h.get("variables"), f"variables of {h['name']}") for h in hosts
    }
    if odd := next((name for name in variables if re.search(r"[\s\[\]]", name)), None):
        raise LeftOut(f"Ansible cannot read {odd!r} as a host's name. Rename it, and export again.")
    everyone = {
        "vars": variables_in(inventory.get("variables"), "variables"),
        "hosts": {name: variables[name] or None for name in sorted(variables)},
    }
    groups = {"all": without_blanks(everyone)}
    for group in sorted(related(inventory, "groups"), key=lambda each: each["name"]):
        name = group["name"]
        members = {each["name"] for each in related(group, "hosts")}
        members |= {h["name"] for h in hosts if name in (g["name"] for g in related(h, "groups"))}
        parts = {
            "vars": variables_in(group.get("variables"), f"variables of {name}"),
            "hosts": dict.fromkeys(sorted(members & variables.keys())),
            "children": dict.fromkeys(sorted(each["name"] for each in related(group, "children"))),
        }
        had = groups.get(name, {})  # A group may be named `all`.
        parts["vars"] = had.get("vars", {}) | parts["vars"]
        groups[name] = without_blanks(parts | {"hosts": parts["hosts"] | had.get("hosts", {})})
    return {name: group for name, group in groups.items() if group or name != "all"}


def _some(hosts: list[Body]) -> str:
    return first_few(sorted(one_line(each["name"]) for each in hosts), 20)
