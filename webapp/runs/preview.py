"""What a run would do, as Ansible itself resolves it."""

from dataclasses import dataclass, replace

from webapp.inventories.resolve import inventories
from webapp.job_templates.rules import fill_in, require_launch
from webapp.problems import Invalid, Unavailable
from webapp.reading.fields import validate
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.plan import plan_run
from webapp.runs.request import RunRequest
from webapp.runs.side_jobs import run_side_job
from webapp.web.permissions import Actor, Permission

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


def preview_request(request: RunRequest, by: Actor) -> Preview:
    require_launch(request.template, by)
    if not request.template:
        return preview_job(plan_run(request).job)
    filled = fill_in(request)
    # Loading a playbook runs its lookups and plugins, and nobody has approved those of a `ref`.
    if filled.template.approval and request.ref and not by.can(Permission.RUN_ANYTHING):
        raise Invalid("ref", "This template needs approval, so only its own ref can be previewed.")
    return preview_job(filled.plan.job)


def inventory_hosts(name: str, pattern: str) -> dict[str, list[str]]:
    inventories.get(name)
    request = validate(RunRequest, {"module": "ping", "hosts": pattern, "inventory": name})
    return preview_job(plan_run(request).job).hosts


def preview_job(job: Job) -> Preview:
    *events, end = run_side_job(replace(job, preview=True))
    if end["reason"] == Reason.NO_HOSTS_MATCHED:
        return Preview({}, [])
    if end["reason"] in _FIELD_AT_FAULT:
        raise Invalid(_FIELD_AT_FAULT[end["reason"]], end["message"])
    if end["status"] != Status.SUCCESSFUL:
        raise Unavailable(f"The preview did not finish. {end['message']}")
    found = next(event for event in events if "tasks" in event)
    return Preview(found["hosts"], found["tasks"])
