"""What a program could use in a release keeps working."""

import copy
import json
import re
import subprocess
import sys
import tomllib

import pytest

from tests.support.contract import CONTRACTS, read_contract
from tests.support.machine import ROOT, clean_environment
from tests.support.promises import breaks
from tests.support.release import released_commits
from webapp.engine.broker.connection import TASK
from webapp.rundir.vocabulary import EventType


def released(commit):
    return json.loads((CONTRACTS / f"{commit}.json").read_text())


@pytest.fixture(scope="module")
def current(server, tmp_path_factory):
    return read_contract(server, tmp_path_factory.mktemp("contract"))


@pytest.mark.parametrize("commit", released_commits())
def test_nothing_that_a_release_offered_is_gone_retyped_or_newly_required(current, commit):
    sections = re.findall(r"(?s)### Removed\n(.*?)(?:\n#|\Z)", (ROOT / "CHANGELOG.md").read_text())
    removed = tuple(f"{name} is gone" for name in re.findall(r"(?m)^- `(.+?)`", "".join(sections)))

    assert [each for each in breaks(released(commit), current) if not each.endswith(removed)] == []


def test_the_contract_has_every_type_of_event(current):
    assert set(current["events"]) == set(EventType)


def test_the_entry_points_stay(tmp_path):
    code = """
import wsgi, webapp.gunicorn_config
from webapp.app import create_app, create_server
from webapp.cli import main
from webapp.core.settings import load_settings
print(create_app(load_settings()).name, wsgi.app.name, webapp.gunicorn_config.worker_class)
"""
    env = clean_environment() | {"PLAYDECK_INSTANCE": str(tmp_path), "PLAYDECK_MAX_RUNS": "0"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env, text=True)

    assert printed.endswith("webapp webapp gevent\n")
    assert project["scripts"] == {"playdeck": "webapp.cli:main"}
    assert TASK == "playdeck.take"


SCHEMAS = "openapi.components.schemas"
GONE = object()


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("openapi.paths./api/v1/runs.post", GONE, "POST /api/v1/runs is gone"),
        (f"{SCHEMAS}.RunOut.properties.rc", GONE, "json.rc is gone"),
        (f"{SCHEMAS}.RunOut.properties.id", {"type": "string"}, "json.id was ['integer']"),
        (f"{SCHEMAS}.RunOut.required", [], "json.status may now be missing"),
        (f"{SCHEMAS}.RunRequest.required", ["name"], "json.name is now required"),
        (f"{SCHEMAS}.RunRequest.properties.tags", {"type": "array"}, "json.tags was"),
        (f"{SCHEMAS}.Status.enum", ["queued"], "status = failed is gone"),
        ("settings.properties.PLAYDECK_BIND", GONE, "PLAYDECK_BIND is gone"),
        ("settings.properties.PLAYDECK_URL", {"type": "integer"}, "PLAYDECK_URL was"),
        ("settings.required", ["PLAYDECK_URL"], "PLAYDECK_URL is now required"),
        ("commands.playdeck doctor", GONE, "playdeck doctor is gone"),
        ("commands.playdeck node.0.opts", ["--queues"], "playdeck node --queue is gone"),
        ("commands.playdeck node.0.multiple", False, "playdeck node --queue was"),
        ("commands.playdeck node.1.required", True, "playdeck node --name is now required"),
        ("events.result.host", GONE, "event result.host is gone"),
        ("events.end.rc", ["string"], "event end.rc was"),
        ("metrics.playdeck_node_up", GONE, "metric playdeck_node_up is gone"),
        ("metrics.playdeck_runs.labels", [], "label status is gone"),
        ("metrics.playdeck_runs.type", "counter", "metric playdeck_runs was"),
    ],
)
def test_each_kind_of_break_is_noticed(path, value, complaint):
    first = released("1deffd7")
    part = changed = copy.deepcopy(first)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        part = part[step]
    if value is GONE:
        del part[last]
    else:
        part[last] = value

    assert any(complaint in each for each in breaks(first, changed))
