"""Reading from a running server all that a program can rely on."""

import json
import subprocess
import sys

from tests.support.buttons import new_template, unique
from tests.support.client import expect
from tests.support.git import Repository
from tests.support.machine import ROOT
from tests.support.requests import local_hosts

CONTRACTS = ROOT / "tests" / "releases" / "contracts"

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    dict: "object",
    list: "array",
    type(None): "null",
}


def read_contract(server, folder):
    probe = [sys.executable, "-P", ROOT / "tests/support/contract_probe.py", folder / "probe"]
    return json.loads(subprocess.check_output(probe, env=server.env)) | {
        "openapi": expect(server.get(f"{server.url}/openapi.json"), 200),
        "events": _event_fields(server, folder),
    }


def _event_fields(server, folder):
    """For each type of event, the JSON types that each field had in a real run."""
    files = {"site.yml": (CONTRACTS.parent / "every-event.yml").read_text()}
    url = Repository(folder / "repository", files).url
    project = server.save(f"/projects/{unique('events')}", git_url=url)["name"]
    run = server.start(project=project, playbook="site.yml", inventory=local_hosts("web1"))
    expect(run.post("answer", id=run.wait_for(status="waiting")["prompt"]["id"]), 202)
    steps = [{"name": "only", "template": new_template(server)}]
    pipeline = server.run(template=server.save(f"/templates/{project}", steps=steps)["name"])
    seen = {}
    for event in run.wait().events() + pipeline.events("step"):
        for name, value in event.items():
            seen.setdefault(event["type"], {}).setdefault(name, set()).add(_JSON_TYPES[type(value)])
    return {kind: {name: sorted(each) for name, each in seen[kind].items()} for kind in seen}
