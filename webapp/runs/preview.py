"""Which hosts, tasks and tags a job has, as Ansible itself resolves them."""

from dataclasses import dataclass, replace

from webapp.core.problems import Conflict, Invalid, Unavailable
from webapp.core.reading.fields import validate
from webapp.core.side_jobs import run_side_job
from webapp.resources.inventories.store import inventories
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.plan import plan_run
from webapp.runs.request import RunRequest

_FIELD_AT_FAULT = {
    Reason.BAD_INVENTORY: "inventory",
    Reason.BAD_CREDENTIAL: "credential",
    Reason.BAD_PROJECT: "project",
    Reason.SYNTAX: "",
}


@dataclass
class Preview:
    hosts: dict[str, list[str]]
    """Each host's groups."""
    tasks: list[str]
    tags: list[str]


def inventory_hosts(name: str, pattern: str) -> dict[str, list[str]]:
    inventories.get(name)
    request = validate(RunRequest, {"module": "ping", "hosts": pattern, "inventory": name})
    return preview_job(plan_run(request).job).hosts


def preview_job(job: Job) -> Preview:
    *events, end = run_side_job(replace(job, preview=True))
    if end["reason"] == Reason.NO_HOSTS_MATCHED:
        return Preview({}, [], [])
    if end["reason"] == Reason.STALE:
        raise Conflict(end["message"])
    if end["reason"] in _FIELD_AT_FAULT:
        raise Invalid(_FIELD_AT_FAULT[end["reason"]], end["message"])
    if end["status"] != Status.SUCCESSFUL:
        raise Unavailable(f"The preview did not finish. {end['message']}")
    found = next(event for event in events if "tasks" in event)
    return Preview(found["hosts"], found["tasks"], found["tags"])
