"""Asking Ansible for the hosts of a request that has not started."""

import logging
from typing import Any, NamedTuple

import sqlalchemy as sa

from playdeck.formats.listing import first_few
from webapp.automation.launch.commits import inventory_of
from webapp.automation.launch.gate import AGAIN, ANY_HOST
from webapp.automation.launch.gate_facts import IMPLICIT_LOCALHOST
from webapp.automation.launch.models import Terms
from webapp.automation.launch.pipeline_plan import PipelinePlan
from webapp.automation.launch.plan import BasedOn, plan
from webapp.automation.templates.models import TemplateLaunch
from webapp.automation.templates.step_graph import steps_before
from webapp.core.problems import Conflict, Invalid, Problem, TooBusy
from webapp.core.reading.fields import validate
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Status
from webapp.runs.chunks import events_with
from webapp.runs.enqueue import Origin
from webapp.runs.models import Kind, Run, RunHost, RunSecrets, StepStatus
from webapp.runs.plan import plan_run
from webapp.runs.preview import Preview, preview_job
from webapp.runs.request import RunRequest
from webapp.runs.steps import steps_of

log = logging.getLogger(__name__)

_MOST_NAMED = 10


class Found(NamedTuple):
    preview: Preview
    inventory: str | None = None
    """Set if only this saved inventory was asked, and not the run's plays."""


def hosts_of(run_id: int) -> list[str]:
    """The hosts of a run that has started."""
    mine = sa.select(RunHost.host).filter_by(run_id=run_id)
    return list(db.session.scalars(mine.order_by(RunHost.host)))


def template_at_launch(run: Run) -> dict[str, Any]:
    """Secrets and all. Empty for a run of no template."""
    return db.session.scalar(sa.select(TemplateLaunch.template).filter_by(run_id=run.id)) or {}


def job_of(run_id: int) -> Job:
    if not (job := db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run_id))):
        raise Conflict(f"Run {run_id} has ended.")
    return Job.from_json(job)


def find_hosts(run: Run) -> Found:
    """A playbook's lookups and plugins run as it is loaded, so unapproved code is not."""
    if run.kind is Kind.PIPELINE:
        return Found(preview_job(_first_step_of(run)))
    if run.kind is Kind.APPROVAL:
        return Found(Preview({}, [], []))
    saved, asked = template_at_launch(run), run.request
    if run.status is not Status.WAITING or (saved and saved["run"].get("ref") == asked.get("ref")):
        return Found(preview_job(job_of(run.id)))
    if (inventory := inventory_of(run.id)) is None:
        raise Conflict(
            "Loading what it runs would run code that nobody has approved. "
            "Read them from the request."
        )
    patterns = {
        name: asked[name]
        for name in ("hosts", "limit")
        if asked.get(name) and "{" not in str(asked[name])
    }
    ping = {"module": "ping", "hosts": "all", "inventory": inventory} | patterns
    job = plan_run(validate(RunRequest, ping)).job
    job.environment = run.environment
    return Found(preview_job(job), inventory)


def note_hosts(run_id: int) -> None:
    """Look up a waiting run's hosts, for the gate and for `exclusive`."""
    if (run := db.session.get(Run, run_id)) is None:
        return
    try:
        found = find_hosts(run).preview
    except TooBusy:
        return
    except Problem as problem:
        # It then reports its own error when it starts.
        log.info("run=%d has no known hosts, so it may have any: %s", run_id, problem.detail)
        found = Preview({}, [], [], adds_hosts=True)
    db.session.execute(sa.update(Terms).filter_by(run_id=run_id).values(hosts=for_order(found)))
    unknown = (
        sa.update(Run).filter_by(id=run_id, exclusive=True).where(Run.exclusive_hosts.is_(None))
    )
    db.session.execute(unknown.values(exclusive_hosts=list(found.hosts) or [ANY_HOST]))
    db.session.commit()
    settings().paths.wake_engine()


def for_order(found: Preview) -> list[str]:
    """The implicit localhost, which is in no group, counts only if there is no other host."""
    listed = [host for host, groups in found.hosts.items() if groups]
    if found.adds_hosts:
        return [*listed, ANY_HOST]
    return listed or [IMPLICIT_LOCALHOST for _ in found.hosts]


def check_same_hosts(job: Job, dry_run_id: int) -> Preview | None:
    """Ask Ansible, since an inventory can change with no save. It checks `job.basis` too."""
    try:
        preview = preview_job(job)
    except Conflict as problem:
        raise Conflict(f"{problem.detail} {AGAIN}") from None
    except Invalid as problem:
        if problem.errors[0].field:
            raise Conflict(f"The hosts cannot be listed. {problem.errors[0].message}") from None
        return None  # Its plays get their hosts only as it runs. It is still kept to these.
    before, found = set(hosts_of(dry_run_id)), set(preview.hosts)
    gone = before - found
    differences = {"new": found - before, "gone": gone and gone - _added_in(dry_run_id)}
    if named := [f"{how}: {some(hosts)}" for how, hosts in differences.items() if hosts]:
        raise Conflict(f"The hosts are not those of the dry run ({'; '.join(named)}). {AGAIN}")
    return preview


def some(hosts: set[str]) -> str:
    return first_few(sorted(hosts), _MOST_NAMED)


def _first_step_of(pipeline: Run) -> Job:
    """On its template's own ref, whatever the launch chose."""
    fixed, steps = PipelinePlan.of(pipeline.id), steps_of(pipeline.id)
    needs = {each.name: each.needs for each in steps}
    to_run = {each.name for each in steps if each.template and each.status is StepStatus.PENDING}
    step = next(
        s
        for s in fixed.steps
        if s.name in to_run and to_run.isdisjoint(steps_before(s.name, needs))
    )
    fixed.fields.pop("ref", None)
    request, _ = fixed.request_of(step, fixed.answers)
    origin = Origin(fixed.launcher.stand_in, pipeline.trigger)
    return plan(request, origin, BasedOn(fixed.template_of(step), answers_follow=True)).plan.job


def _added_in(run_id: int) -> set[str]:
    """By `add_host`, which no inventory lists."""
    results = (event.get("result", {}) for event in events_with(run_id, b'"add_host"'))
    parts = (part for result in results for part in (result, *result.get("results", [])))
    return {part.get("add_host", {}).get("host_name") for part in parts}
