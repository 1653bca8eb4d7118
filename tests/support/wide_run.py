"""A run of many hosts and tasks, which Ansible would take minutes to produce."""

import json
from datetime import UTC, datetime

from tests.support.requests import local_hosts
from webapp import features
from webapp.core.bootstrap import create_base_app
from webapp.core.settings import Settings
from webapp.core.storage.database import db
from webapp.engine.ingest import store_events
from webapp.rundir.events import encode
from webapp.runs.models import Kind, Run, RunDetails, Trigger

_MODEL_HOST = "model-host"
_HOST_LISTS = ("hosts", "targeted_hosts", "finished_hosts")


def store_wide_run(server, hosts, tasks):
    """Run one task on one host for real, and store its events as those of many. Return the id."""
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"command": "echo done"}]}
    real = server.run(plays=[play], inventory=local_hosts(_MODEL_HOST))
    model = {event["type"]: event for event in real.events()}
    names = [f"host{number}" for number in range(1, hosts + 1)]
    result = json.dumps(model["result"])

    events = [model["status"], model["play"] | dict.fromkeys(_HOST_LISTS, names)]
    for number in range(1, tasks + 1):
        task = {"task": f"Step {number}", "task_id": str(number)}
        events.append(model["task"] | task | {"text": f"\nTASK [Step {number}] {'*' * 60}\n"})
        events += [json.loads(result.replace(_MODEL_HOST, name)) | task for name in names]
    events.append(model["end"])

    features.load()
    with create_base_app(Settings(instance=server.instance)).app_context():
        run = Run(name=f"{hosts} hosts by {tasks} tasks", kind=Kind.PLAYBOOK)
        run.user, run.trigger, run.started_at = "admin", Trigger.API, datetime.now(UTC)
        lines = [encode(seq, each | {"seq": seq}) for seq, each in enumerate(events, 1)]
        db.session.add(run)
        db.session.flush()
        db.session.add(RunDetails(run_id=run.id, request={}))
        store_events(run, lines)
        db.session.commit()
        db.engine.dispose()
        return run.id
