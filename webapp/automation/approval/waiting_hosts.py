"""The hosts of a run that waits for approval, found without loading code that nobody approved."""

from typing import NamedTuple

import sqlalchemy as sa

from webapp.automation.approval.commits import inventory_of
from webapp.automation.approval.decisions import is_undecided
from webapp.automation.launching.retargeting import has_the_templates_code
from webapp.core.problems import Conflict
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.job import Job
from webapp.runs.control import may_control
from webapp.runs.models import Run, RunSecrets
from webapp.runs.plan import plan_run
from webapp.runs.preview import preview_job
from webapp.runs.request import RunRequest

_NOT_LOADED = "Loading what it runs would run code that nobody has approved."


class WaitingHosts(NamedTuple):
    names: list[str]
    inventory: str | None = None
    """Set if only this saved inventory was asked, and not the run's plays."""


def waiting_hosts(run: Run, by: Actor) -> WaitingHosts:
    """Raises a `Problem` with the cause if they cannot be told."""
    if not (by.can(Permission.APPROVE_RUNS, run.environment) or may_control(run, by)):
        raise Conflict("They are looked up only for those who may approve or cancel the run.")
    job = db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run.id))
    if not (job and is_undecided(run)):
        raise Conflict("The run no longer waits for approval.")
    # As in `launching.preview`: a playbook's lookups and plugins run as it is loaded.
    if has_the_templates_code(run):
        return WaitingHosts(sorted(preview_job(Job.from_json(job)).hosts))
    if (inventory := inventory_of(run.id)) is None:
        raise Conflict(f"{_NOT_LOADED} Read them from the request.")
    asked = run.request
    patterns = {
        name: asked[name]
        for name in ("hosts", "limit")
        if asked.get(name) and "{" not in str(asked[name])
    }
    ping = {"module": "ping", "hosts": "all", "inventory": inventory} | patterns
    found = preview_job(plan_run(validate(RunRequest, ping)).job)
    return WaitingHosts(sorted(found.hosts), inventory)
