"""Saving an instance as a release leaves it, which every later version must open."""

import json
import tarfile

from tests.support.client import expect
from tests.support.machine import ROOT, is_alive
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
        "run": ON_FLEET | {"tasks": [SHOW_SECRET]},
        "survey": [{"name": "release", "type": "text", "default": "007"}],
    },
    "/templates/guarded": {"run": ON_FLEET | {"tasks": [SHOW_SECRET]}, "approval": True},
    "/schedules/nightly": {"template": "check", "cron": "@daily", "enabled": False},
    "/notifications/chat": {"url": "https://hooks.example.com/runs", "on": ["timeout"]},
    "/users/viewer": {"role": "viewer", "password": "a good password"},
}


def fill(server):
    """Return what the API answers about everything that has come to rest."""
    for path, body in THINGS.items():
        server.save(path, **body)
    failing = {"fail": {"msg": "磁盘已满"}, "when": "inventory_hostname == 'web1'"}
    ended = server.run(**ON_FLEET, tasks=[SHOW_SECRET, failing])
    paths = [*THINGS, *(ended.path + part for part in ("", "/events", "/results"))]
    answers = {path: expect(server.get(path), 200) for path in paths}

    in_flight = server.start(hosts="localhost", tasks=[{"pause": None}, {"debug": None}])
    in_flight.wait_for(status="waiting")
    server.start(template="check").wait_for(reason="no_slot")
    server.start(template="guarded")
    worker = server.worker_of(in_flight)
    server.down()
    RunDir(server.instance / "runs" / str(in_flight["id"])).answer(in_flight["prompt"]["id"], "")
    wait_for(lambda: not is_alive(worker), "the run to end while the server is down")
    return answers


def _anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def store_instance(server, name):
    """`server` has one slot. Run 1 has ended, 2 is in flight, 3 queued and 4 unapproved."""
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
