"""Saving an instance as a release leaves it, which every later version must open."""

import json
import tarfile

from tests.support.client import expect
from tests.support.configuration import as_text
from tests.support.git import Repository, redirect_git
from tests.support.machine import ROOT, is_alive
from tests.support.pipelines import run_of
from tests.support.trees import BASE, saying, start_tree
from tests.support.users import new_token
from tests.support.waiting import wait_for
from webapp.rundir.layout import RunDir

FOLDER = ROOT / "tests" / "releases" / "instances"

HOSTS = [{"hostname": name, "ansible_connection": "local"} for name in ("web1", "wéb2")]
# Reversed, or it would be masked.
SHOW_SECRET = {"debug": {"msg": "{{ ansible_password | reverse }}"}}
ON_FLEET = {"hosts": "all", "inventory": "fleet"}
THINGS = {
    "/credentials/deploy": {"username": "deploy", "password": "terces"},
    "/inventories/fleet": {"inventory": HOSTS, "credential": "deploy"},
    "/projects/site": {"git_url": "https://git.example.com/site.git"},
    "/templates/check": {
        "run": ON_FLEET | {"tasks": [SHOW_SECRET], "exclusive": True},
        "survey": [{"name": "release", "type": "text", "default": "007"}],
    },
    "/templates/guarded": {"run": ON_FLEET | {"tasks": [SHOW_SECRET]}, "approval": True},
    "/schedules/nightly": {"template": "check", "cron": "@daily", "enabled": False},
    "/notifications/chat": {"url": "https://hooks.example.com/runs", "on": ["timeout"]},
    "/users/viewer": {"role": "viewer", "password": "a good password"},
    "/users/approver": {"role": "admin"},
}

BUILD = [
    {"set_stats": {"data": {"release": "2.0", "header": "Bearer {{ token }}"}}},
    {"raw": "echo 已建成 > {{ playdeck_files }}/report.txt"},
]
TOKEN = {"name": "token", "type": "secret"}
LATER_THINGS = {
    "/users/ana": {"role": "viewer", "groups": ["devs"]},
    "/users/ben": {"role": "viewer"},
    "/environments/production": {
        "members": {"@devs": "operator"},
        "approvers": ["ben"],
        "dry_run_first": True,
    },
    "/inventories/shop": {"inventory": HOSTS, "credential": "deploy", "environment": "production"},
    "/templates/deploy": {
        "run": {"hosts": "all", "inventory": "shop", "tasks": [SHOW_SECRET]},
        "ask": ["check"],
    },
    "/templates/build": {"run": {"hosts": "localhost", "tasks": BUILD}, "survey": [TOKEN]},
    "/templates/publish": {
        "run": {"hosts": "localhost", "tasks": [{"debug": {"msg": "{{ header | reverse }}"}}]},
        "survey": [{"name": "header", "required": True}],
    },
    # In no environment, where a request never expires.
    "/templates/release": {
        "steps": [
            {"name": "build", "template": "build"},
            {"name": "publish", "template": "publish", "approval": True},
        ],
        "survey": [TOKEN],
    },
}
_KEPT = "[pin, lookup('file', lookup('env', 'CONFIG')), lookup('password', 'credentials/db')]"
SHOW_KEPT = {"debug": {"msg": f"{{{{ {_KEPT} | map('reverse') | join(' ') }}}}"}}
NEWEST_THINGS = {
    "/credentials/cloud": {"vars": {"pin": "nip-terces"}, "files": {"CONFIG": "elif-terces"}},
    "/templates/keeps": {
        "title": "Keep (all)",
        "run": {"hosts": "localhost", "tasks": [SHOW_KEPT], "credential": "cloud"},
        "launchers": ["viewer"],
    },
    "/templates/flow": {
        "steps": [
            {"name": "keep", "template": "keeps", "all_variables": True},
            {"name": "go", "approval": True, "edges": {"keep": "failure"}},
        ]
    },
    "/schedules/fortnightly": {
        "template": "keeps",
        "rrule": "DTSTART:20260105T030000Z RRULE:FREQ=WEEKLY;INTERVAL=2",
        "enabled": False,
    },
}
DRY_RUN, TREE_RUN, PIPELINE, BUILD_RUN = 5, 6, 7, 8
CONFIG_URL = "file:///srv/git/ops.git"


def make_room_for_config(server):
    # They will lead git to our own repository, in the home folder that the sandbox hides.
    (git_config := server.folder / ".gitconfig").touch()
    (repository := server.folder / "ops.git").mkdir()
    server.configure(sandbox_readable=f"{git_config}:{repository}")


def offer_config(server, description):
    """Put a repository at CONFIG_URL, whose file has the template `managed`."""
    template = {"description": description, "run": {"module": "ping", "hosts": "localhost"}}
    files = {"playdeck.yml": as_text({"templates": {"managed": template}})}
    redirect_git(server, CONFIG_URL, Repository(server.folder / "ops", files).url)


def _answers(server, paths):
    return {path: expect(server.get(path), 200) for path in paths}


def _fill_later(server):
    """What the first releases did not have."""
    for path, body in LATER_THINGS.items():
        server.save(path, **body)
    offer_config(server, "As stored")
    server.save("/projects/ops", git_url=CONFIG_URL, config="playdeck.yml")
    wait_for(lambda: server.get("/templates/managed").is_success, "the file to be applied")
    assert expect(server.post("/projects/ops/sync"), 200)["config_error"] is None

    with new_token(server, "ana") as member:
        dry = member.run(template="deploy", check=True)
    tree = start_tree(server, saying("from the tree"), tree_base=BASE).wait()
    pipeline = server.start(template="release", extra_vars={"token": "nekot-terces"})
    run_of(pipeline, "publish", "waiting")
    build = run_of(pipeline, "build")
    assert [run["id"] for run in (dry, tree, pipeline, build)] == [*range(DRY_RUN, BUILD_RUN + 1)]
    assert {run["status"] for run in (dry, tree, build)} == {"successful"}

    paths = [*LATER_THINGS, "/projects/ops", "/templates/managed", dry.path, tree.path, build.path]
    return _answers(server, [*paths, f"{build.path}/files", f"{pipeline.path}/steps"])


def _fill_newest(server):
    """What came with 0.5."""
    for path, body in NEWEST_THINGS.items():
        server.save(path, **body)
    flow = server.run(template="flow")
    assert flow["status"] == "successful"
    kept = run_of(flow, "keep")
    return _answers(server, [*NEWEST_THINGS, f"{flow.path}/steps", kept.path])


def fill(server):
    """Return what the API answers about everything that has come to rest."""
    for path, body in THINGS.items():
        server.save(path, **body)
    failing = {"fail": {"msg": "磁盘已满"}, "when": "inventory_hostname == 'web1'"}
    ended = server.run(**ON_FLEET, tasks=[SHOW_SECRET, failing])
    paths = [*THINGS, *(ended.path + part for part in ("", "/events", "/results"))]
    answers = _answers(server, paths)

    # It holds up run 3 by a host, which leaves the other slot for the later runs.
    pausing = [{"pause": None}, {"debug": None}]
    in_flight = server.start(**ON_FLEET, limit="web1", exclusive=True, tasks=pausing)
    in_flight.wait_for(status="waiting")
    server.start(template="check").wait_for(reason="hosts_busy")
    server.start(template="guarded")
    answers |= _fill_later(server) | _fill_newest(server)
    worker = server.worker_of(in_flight)
    server.down()
    RunDir(server.instance / "runs" / str(in_flight["id"])).answer(in_flight["prompt"]["id"], "")
    wait_for(lambda: not is_alive(worker), "the run to end while the server is down")
    return answers


def _anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def store_instance(server, name):
    """`server` has two slots. Run 1 has ended, 2 is in flight, 3 queued and 4 unapproved."""
    make_room_for_config(server)
    try:
        answers = fill(server.up())
    finally:
        server.destroy()
    (server.instance / "answers.json").write_text(json.dumps(answers))
    server.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    files = ["playdeck.db", "secret.key", "admin.token", "answers.json"]
    files += ["runs/2/events.jsonl", "runs/2/started", "runs/2/lock"]
    with tarfile.open(FOLDER / f"{name}.tar.gz", "w:gz") as archive:
        for each in files:
            archive.add(server.instance / each, each, filter=_anonymous)
