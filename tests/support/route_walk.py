"""What to ask of every route in the URL map, to find out about an environment."""

import re
from itertools import product
from typing import NamedTuple

from tests.support.marked import FAR, SHARED, SPANNING

ABSENT_RUN = 999
_KINDS = "credentials|environments|inventories|notifications|projects|schedules|templates"
_PING = {"module": "ping", "hosts": "all"}


class Question(NamedTuple):
    method: str
    rule: str
    path: str
    fields: dict
    """The query of a GET, and otherwise the body."""


def questions(app, hidden, own):
    """Deletions come last. The lists are read twice, since they show what the writes made."""
    found = [
        Question(method, rule.rule, path, fields)
        for rule in app.url_map.iter_rules()
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
        for path in _paths(rule, hidden, own)
        for fields in _fields(f"{method} {rule.rule.removeprefix('/api/v1')}", hidden, own)
    ]
    reads = [each for each in found if each.method == "GET"]
    deletions = [each for each in found if "delete" in f"{each.method} {each.rule}".lower()]
    writes = [each for each in found if each.method != "GET" and each not in deletions]
    lists = [each for each in reads if each.path == each.rule and not each.fields]
    return [*reads, *writes, *lists, *deletions]


def _paths(rule, hidden, own):
    parameters = re.findall(r"<[^>]+>", rule.rule)
    for values in product(*(_values(rule.rule, each, hidden, own) for each in parameters)):
        yield re.sub(r"<[^>]+>", "{}", rule.rule).format(*values)


def _values(rule, parameter, hidden, own):
    known = {
        r".* <int:run_id>": [*hidden.run_ids, ABSENT_RUN, *own.run_ids, own.pipeline_id],
        r".* <int:other>": [hidden.failed["id"], own.dry["id"]],
        r".* <int:(seq|token_id)>": [7],
        rf"/({_KINDS})/.* <name>": [hidden.name, hidden.near_miss, own.name, SHARED, SPANNING],
        r"/hosts/.* <path:name>": [f"{hidden.name}-host", f"{hidden.near_miss}-host", SHARED],
        r"/runs/.* <file:path>": [f"{each.name}-file" for each in (hidden, own)],
        r"/inventories/.* <path:host>": [f"{hidden.name}-host", f"{hidden.near_miss}-host", SHARED],
        r"/projects/.* <path:path>": ["credentials/db"],
        r"/users/.* <name>": [hidden.dev.name],
        r"/known-hosts/.* <address>": [f"{hidden.name}-host"],
        r"/static/.* <path:filename>": ["history/history.css"],
    }
    for pattern, values in known.items():
        if re.fullmatch(pattern, f"{rule.removeprefix('/api/v1')} {parameter}"):
            return values
    raise AssertionError(f"Give values for {parameter} in {rule}.")


def _fields(route, hidden, own):
    name, near, host = hidden.name, hidden.near_miss, f"{hidden.name}-host"
    names = (name, near)
    requests = [
        *(_PING | {field: each} for field in ("inventory", "credential") for each in names),
        *({"playbook": "site.yml", "project": each} for each in names),
        *({"template": each} for each in (*names, SHARED, SPANNING)),
        *({"template": SHARED, "inventory": each} for each in (*names, own.name)),
    ]
    facts = {"facts": "local.site"}
    known = {
        r"GET /runs(\.csv)?": [
            *({"q": each} for each in (near, "Check")),
            *({"host": each} for each in (host, SHARED)),
            *({field: SHARED} for field in ("template", "project")),
            {"environment": name},
            {"parent": own.pipeline_id},
            {"user": hidden.dev.name},
            {"status": "waiting,failed", "since": "2000-01-01", "until": FAR},
        ],
        r"GET /(hosts(\.csv)?|host-counts)": [
            facts,
            facts | {"fact": f"local.site={name}-fact"},
            {"fact": "local.site="},
            {"q": near},
            {"failing": "true"},
        ],
        r"GET /trends": [
            {"template": name},
            {"template": SPANNING},
            {"template": SHARED},
            {"template": SHARED, "check": "true"},
            {"template": SHARED, "environment": name},
            {"template": SHARED, "inventory": name},
            {"playbook": "site.yml", "project": SHARED},
        ],
        r"GET /runs/[^/]+/hits": [{"q": "output"}],
        r"GET /runs/[^/]+/compare": [{"other": hidden.failed["id"]}],
        rf"GET /({_KINDS})": [{"q": near}],
        r"GET /(runs|templates|schedules)/new": [
            {"from": hidden.failed["id"]},
            {"from": own.pipeline_id},
            {"template": name, "inventory": name, "project": name},
        ],
        r"GET /templates/step-fields": [
            {"key": "a", "template": each, "pipeline": SPANNING} for each in (*names, SHARED)
        ],
        r"GET /templates/<name>(/launch)?/choices": [{"question": "version", "inventory": name}],
        r"GET /inventories/<name>/variables": [{"host": host}],
        r"GET /schedules/survey": [{"template": each, "schedule": name} for each in (name, SHARED)],
        r"POST /runs(/preview|/new(/\w+)?)?": requests,
        r"POST /runs/[^/]+/rerun|\w+ /templates/<name>/launch": [{"inventory": name}],
        r"POST /(runs/[^/]+/save-as-template|templates/<name>/copy)": [{"name": "copied"}],
        r"POST /credentials/(<name>/)?test": [{"inventory": name, "host": host, "name": name}],
        r"PUT /templates/<name>": [{"run": _PING | {"inventory": n}} for n in (*names, own.name)],
        r"PUT /inventories/<name>": [
            {"inventory": ["a"], field: each}
            for field, each in [*product(["credential"], names), ("environment", own.name)]
        ],
        r"PUT /credentials/<name>": [{"username": "a", "environment": n} for n in (*names, None)],
        r"PUT /schedules/<name>": [
            {"template": template, "cron": "@daily", **more}
            for template, more in [(near, {}), (SHARED, {}), (SHARED, {"inventory": name})]
        ],
        r"PUT /notifications/<name>": [
            {"url": own.receiver.url, "on": ["failed"], **more}
            for more in ({"templates": [near]}, {"environment": near}, {})
        ],
        r"GET /templates/<name>/choices": [{"question": "q", "inventory": name}],
        r"GET /config": [{"format": "yaml"}],
        r"POST /config": [{"templates": {"walked": {"run": each}}} for each in requests[:6]],
        r"PUT /projects/<name>": [{"git_url": own.receiver.url, "credential": n} for n in names],
    }
    listed = [
        each for rule, fields in known.items() if re.fullmatch(rule, route) for each in fields
    ]
    return listed if listed and re.match("PUT|.*/(hits|choices)", route) else [{}, *listed]
