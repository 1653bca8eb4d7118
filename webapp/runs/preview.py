"""Which hosts, tasks and tags a job has, as Ansible itself resolves them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

from webapp.core.problems import Conflict, Invalid, Unavailable
from webapp.core.side_jobs import follow_side_job
from webapp.rundir.deferred import needed_by
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Login
from webapp.rundir.vocabulary import Reason, Status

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
    adds_hosts: bool = False
    """Whether it may come to have hosts that no inventory lists."""
    plays: list[dict[str, Any]] = field(default_factory=list)
    variables: dict[str, Any] | None = None
    """Its first host's, if they were asked for."""


def preview_job(job: Job) -> Preview:
    return preview_from(list(filter(None, follow_preview(job))))


def follow_preview(job: Job) -> Iterator[Event | None]:
    # It loads code that nobody may have approved, and has no use for a way into the hosts.
    no_logins = replace(job, run_login=Login(), inventory_login=Login(), host_logins={})
    no_logins.deferred = needed_by(job.deferred, job.secrets_beside_logins)
    of_logins = {value for each in job.logins for value in vars(each).values()}
    no_logins.secrets = [each for each in job.secrets if each not in of_logins]
    return follow_side_job(replace(no_logins, preview=True))


def preview_from(all_events: list[Event]) -> Preview:
    *events, end = all_events
    if end["reason"] == Reason.NO_HOSTS_MATCHED:
        return Preview({}, [], [])
    if end["reason"] == Reason.STALE:
        raise Conflict(end["message"])
    if end["reason"] in _FIELD_AT_FAULT:
        raise Invalid(_FIELD_AT_FAULT[end["reason"]], end["message"])
    if end["status"] != Status.SUCCESSFUL:
        raise Unavailable(f"The preview did not finish. {end['message']}")
    found = next(event for event in events if "tasks" in event)
    return Preview(
        **{each.name: found[each.name] for each in fields(Preview) if each.name in found}
    )
