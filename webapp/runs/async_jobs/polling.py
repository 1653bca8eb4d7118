"""Asking hosts about the async jobs that an ended run left behind."""

import json
import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.core.reading.documents import as_data
from webapp.core.side_jobs import run_side_job
from webapp.core.storage.database import db, now
from webapp.rundir.events import Event
from webapp.rundir.job import SSH_OPTIONS, Job
from webapp.rundir.layout import PROJECT
from webapp.rundir.vocabulary import UNENDED, AsyncStatus, EventType
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.async_jobs.tracking import drop_job_unless_polling, settle
from webapp.runs.models import Run, RunSecrets

log = logging.getLogger(__name__)

_SHORTEST_WAIT = timedelta(seconds=1)
_LONGEST_WAIT = timedelta(seconds=60)
# Ansible's wrapper looks at the deadline every 5 s, and then needs a moment to kill the job.
_GRACE = timedelta(seconds=10)
_MOST_AT_ONCE = 500
_PLAYBOOK, _INVENTORY = "playdeck-poll.json", "inventories/poll.json"


def runs_to_poll() -> list[int]:
    due = sa.select(AsyncJob.run_id).join(Run).where(AsyncJob.next_check_at <= now())
    return list(db.session.scalars(due.where(Run.status.not_in(UNENDED)).distinct()))


def poll_run(run_id: int) -> None:
    """Check the run's jobs that are due, all in one worker job."""
    due = sa.select(AsyncJob).where(AsyncJob.run_id == run_id, AsyncJob.next_check_at <= now())
    jobs = db.session.scalars(due.order_by(AsyncJob.next_check_at).limit(_MOST_AT_ONCE)).all()
    stored = db.session.scalar(sa.select(RunSecrets.job).where(RunSecrets.run_id == run_id))
    reachable = [job for job in jobs if job.connection]
    started = now()
    events = []
    if stored and reachable:
        run = db.session.get_one(Run, run_id)
        # A local job's result is where its run left it, even if the sandbox has come on since.
        original = replace(Job.from_json(stored), needs_sandbox=run.sandboxed)
        events = run_side_job(_poll_job(original, run.commit, reachable))
    answers = {event["host"]: event for event in events if event["type"] == EventType.RESULT}
    for job in jobs:
        answer = answers.get(_alias(job))
        _take_answer(job, answer, is_overdue=started >= job.deadline + _GRACE)
        if job.status is not AsyncStatus.RUNNING:
            log.info("run=%d async job %s on %s is %s", run_id, job.jid, job.host, job.status)
    db.session.flush()
    drop_job_unless_polling(run_id)
    db.session.commit()


def _take_answer(job: AsyncJob, answer: Event | None, is_overdue: bool) -> None:
    mentions = answer.get("async_jobs") if answer else None
    status = AsyncStatus(mentions[0]["status"]) if mentions else None
    result: dict[str, Any] = answer["result"] if answer else {}
    if status:
        job.checked_at = now()
    if status and status is not AsyncStatus.RUNNING:
        settle(job, status, result)
    elif is_overdue and status:
        seconds = (job.deadline - job.started_at).total_seconds()
        message = f"The job did not finish within its {seconds:g} seconds."
        settle(job, AsyncStatus.FAILED, result | {"failed": True, "msg": message})
    elif is_overdue or not job.connection:
        message = f"The host gave no answer by the job's deadline. {result.get('msg', '')}"
        settle(job, AsyncStatus.LOST, result | {"msg": message.strip()})
    else:
        # A quarter of its age: a short job is seen soon, and a long one costs little.
        wait = min(max((now() - job.started_at) / 4, _SHORTEST_WAIT), _LONGEST_WAIT)
        job.next_check_at = min(now() + wait, job.deadline + _GRACE)


def _alias(job: AsyncJob) -> str:
    return f"job-{job.id}"


def _poll_job(original: Job, commit: str | None, jobs: list[AsyncJob]) -> Job:
    """Each async job becomes a host of its own, set up as its task's connection was."""
    key = Fernet(original.sealing_key or "")
    hosts, logins, secrets = {}, {}, set(original.secrets)
    node_id = None
    for job in jobs:
        connection = json.loads(key.decrypt(job.connection or ""))
        variables = {"ansible_host": connection["host"], "playdeck_jid": job.jid}
        for keyword, value in connection["keywords"].items():
            variables[f"ansible_{keyword.removeprefix('remote_')}"] = value
        variables |= connection["variables"]
        if connection["async_dir"]:
            variables["ansible_async_dir"] = connection["async_dir"]
        hosts[_alias(job)] = as_data(variables)
        if login := original.host_logins.get(connection["host"]):
            logins[_alias(job)] = login
        secrets.update(connection["secrets"])
        node_id = connection.get("node_id")  # A job on localhost is on that very machine.
    task = {"async_status": {"jid": "{{ playdeck_jid }}"}}
    play = {"hosts": "all", "gather_facts": False, "tasks": [task]}
    playbook = original.project.path_of(_PLAYBOOK) if original.project else _PLAYBOOK
    return replace(
        original,
        playbook=playbook,
        # The project's settings and plugins may be the way to the host, but its git server is not.
        project=original.project and replace(original.project, ref=commit, offline=True),
        inventory_project=None,
        node_id=node_id,
        files={
            f"{PROJECT}/{playbook}": json.dumps([play]),
            _INVENTORY: json.dumps({"all": {"hosts": hosts}}),
        },
        secret_files=[_INVENTORY],
        inventories=[_INVENTORY],
        vars_files=[],
        notes=[],
        options=[each for each in original.options if each.startswith((*SSH_OPTIONS, "--timeout"))],
        second_limit=None,
        only_hosts=None,
        left_behind=[],
        pause_after=None,
        basis=None,
        guard_localhost=False,
        strategy=None,
        host_logins=logins,
        secrets=sorted(secrets),
    )
