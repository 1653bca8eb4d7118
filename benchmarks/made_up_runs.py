"""Made-up runs of a deploy, stored through the engine's own ingest code."""

import random
from datetime import timedelta

from webapp.core.storage.database import db, now
from webapp.engine.ingest import store_events
from webapp.rundir.events import encode, end_event, timestamp
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Kind, Run, RunDetails, Trigger

HOSTS = [f"web{number}" for number in range(200)]
ENVIRONMENTS = [f"site{number}" for number in range(10)]
RARE_WORD = "segfault"
RARE_CHECKSUM = "5f0c1e9b7d2a4c86e3b1f07a9d4c2e6b8a135790"
FIRST_DAY = now() - timedelta(days=400)

_TASKS = ("Check the disk", "Fetch the release", "Write the config", "Migrate", "Restart the app")
_OUTPUT = (
    "Filesystem 1024-blocks Used Available Capacity Mounted on\n/dev/sda1 41152736 {n} 52% /",
    "Fetching origin\nHEAD is now at {sha} Merge the default branch",
    "wrote /etc/shop/shop.ini with checksum {sha}",
    "Applying migration {n}... done\n0 messages left in the queue",
    "shop.service: active (running), main process {n}",
)
_RUNS_WITH_RARE_TEXT = {100, 300, 500, 700, 900}


def new_run(number, **fields):
    created_at = FIRST_DAY + timedelta(minutes=5 * number)
    run = Run(
        name=f"deploy-{number % 20}",
        kind=Kind.PLAYBOOK,
        user=f"user{number % 10}",
        trigger=Trigger.API,
        template=f"deploy-{number % 20}",
        created_at=created_at,
        started_at=created_at,
        **fields,
    )
    db.session.add(run)
    db.session.flush()
    request = {"playbook": "deploy.yml", "project": "default"}
    db.session.add(RunDetails(run_id=run.id, request=request))
    return run


def store_runs(numbers, environments=(None,)):
    """Ten results each: five tasks on two hosts. One run in ten fails.

    The runs go to the environments in turn, and each environment has its share of the hosts.
    """
    count = len(environments)
    runs = [new_run(number, environment=environments[number % count]) for number in numbers]
    for number, run in zip(numbers, runs, strict=True):
        events = _events(number, HOSTS[number % count :: count])
        store_events(run, lines_of(events, run.created_at))
    db.session.commit()


def lines_of(events, moment, first_seq=1):
    time = {"time": timestamp(moment)}
    return [encode(seq, time | event) for seq, event in enumerate(events, first_seq)]


def result_event(task, host, status, stdout):
    body = {"changed": status == "changed", "rc": int(status == "failed"), "stdout": stdout}
    files = {"files": ["/etc/shop/shop.ini"]} if status == "changed" else {}
    return (
        _task_fields(task)
        | files
        | {
            "type": "result",
            "text": f"{status}: [{host}]\n",
            "host": host,
            "status": status,
            "duration": 0.25,
            "result": body | {"stdout_lines": stdout.splitlines(), "stderr": ""},
            "truncated": False,
        }
    )


def _task_fields(task):
    return {"play": "Deploy", "task": task, "task_id": task, "path": "d.yml:1", "action": "command"}


def _events(number, fleet):
    chance = random.Random(number)
    hosts, fails = chance.sample(fleet, 2), chance.random() < 0.1
    yield {"type": "status", "status": Status.RUNNING, "reason": None}
    yield {"type": "play", "play": "Deploy", "targeted_hosts": hosts, "finished_hosts": []}
    for task, output in zip(_TASKS, _OUTPUT, strict=True):
        yield _task_fields(task) | {"type": "task", "text": f"\nTASK [{task}] {'*' * 50}\n"}
        for host in hosts:
            stdout = output.format(n=chance.randrange(10**7), sha=chance.randbytes(20).hex())
            status = "changed" if task == _TASKS[2] else "ok"
            if (task, host) == (_TASKS[-1], hosts[0]):
                status = "failed" if fails else status
                if number in _RUNS_WITH_RARE_TEXT:
                    stdout += f"\n{RARE_WORD} in build {RARE_CHECKSUM}"
            yield result_event(task, host, status, stdout)
    yield {"type": "recap", "targeted_hosts": [], "finished_hosts": hosts[1:] if fails else hosts}
    yield end_event(Status.FAILED, Reason.HOSTS_FAILED) if fails else end_event(Status.SUCCESSFUL)
