"""Running a successful dry run again, for real and unchanged."""

import logging
from dataclasses import replace

import sqlalchemy as sa
from pydantic import Field

from webapp.accounts.environments.store import rules_of
from webapp.automation.approval.same_hosts import check_same_hosts, hosts_of
from webapp.automation.approval.staleness import AGAIN, why_stale
from webapp.automation.launching.fingerprints import KEYS, fingerprints_of
from webapp.automation.launching.launch import launch
from webapp.automation.launching.models import DryRunBasis
from webapp.automation.launching.rerun import inherit
from webapp.automation.launching.rules import PlannedLaunch
from webapp.common.time_in_words import time_in_words
from webapp.core.problems import Conflict, Problem, TooBusy, Unavailable
from webapp.core.reading.fields import Moment, Schema, validate
from webapp.core.storage.database import changed_rows, db, now
from webapp.core.web.permissions import Actor, Permission, Role
from webapp.rundir.job import commit_key
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin, repeated_run, stored_request
from webapp.runs.models import Kind, Run
from webapp.runs.request import RunRequest, exactly

log = logging.getLogger(__name__)


class ApplyIn(Schema):
    not_before: Moment | None = Field(None, description="Stay queued until this time.")


def apply_run(dry_run: Run, given: ApplyIn, origin: Origin) -> Run:
    require_control(dry_run, origin.by)
    return _Apply(dry_run, origin).launch(given)


def why_not_applicable(run: Run) -> str | None:
    """As far as that can be told without Ansible."""
    if run.kind is Kind.PIPELINE:
        return f"Run {run.id} is a pipeline. Only the dry run of one of its steps can be applied."
    if not run.is_check:
        return f"Run {run.id} is not a dry run."
    if run.status is not Status.SUCCESSFUL or run.finished_at is None:
        return f"Only a successful dry run can be applied, and run {run.id} is {run.status}."
    if run.applied_in:
        return f"Run {run.id} was applied already, in run {run.applied_in}."
    if now() > run.finished_at + (rules := rules_of(run.environment)).patience:
        age = time_in_words(rules.approval_timeout)
        return f"Run {run.id} is too old: it ended over {age} ago. {AGAIN}"
    return why_stale(run.id)


def due_applies() -> list[int]:
    due = sa.select(Run.id).where(Run.apply_pending == sa.true(), Run.status.not_in(UNENDED))
    return list(db.session.scalars(due))


def apply_by_itself(run_id: int) -> None:
    """The flag falls in the apply's own transaction, so a kill neither loses nor repeats it."""
    dry_run = db.session.get(Run, run_id)
    if dry_run is None or not dry_run.apply_pending:
        return
    refusal = None
    if dry_run.status is Status.SUCCESSFUL:
        # In the launcher's name, so that they cannot approve it.
        origin = Origin(Actor(dry_run.user, Role.OPERATOR, is_everywhere=True), dry_run.trigger)
        given = validate(ApplyIn, {"not_before": stored_request(dry_run).get("not_before")})
        try:
            _Apply(dry_run, origin).launch(given)
        except (TooBusy, Unavailable):
            raise  # It is tried again, until the dry run is too old.
        except Problem as problem:
            log.warning("run=%d cannot be applied: %s", run_id, problem.detail)
            refusal = problem.detail
    pending = sa.update(Run).filter_by(id=run_id, apply_pending=True)
    db.session.execute(pending.values(apply_pending=False, apply_refusal=refusal))
    db.session.commit()


class _Apply:
    def __init__(self, dry_run: Run, origin: Origin) -> None:
        self._dry_run, self._by, self._hosts = dry_run, origin.by, hosts_of(dry_run.id)
        if dry_run.apply_pending:  # Its step, if it has one, goes on in the apply.
            origin = replace(origin, parent=dry_run.parent)
        self._origin = replace(origin, applies=dry_run.id, name=dry_run.name, on_stored=self._link)

    def launch(self, given: ApplyIn) -> Run:
        dry_run = self._dry_run
        asked = stored_request(dry_run) | {"not_before": given.not_before}
        if "check" in asked:
            asked["check"] = False
        inherited = inherit(dry_run, asked, dry_run.commit, limit=True)
        request = validate(RunRequest, asked)
        if earlier := repeated_run(request, self._origin):
            return earlier
        if cause := why_not_applicable(dry_run):
            raise Conflict(cause)
        forced = {"check": False, "diff": dry_run.request.get("diff", False), "exclusive": True}
        return launch(
            request, self._origin, replace(inherited, forced=forced), self._hold_to_dry_run
        )

    def _hold_to_dry_run(self, planned: PlannedLaunch) -> None:
        dry_run, job, template = self._dry_run, planned.plan.job, planned.template
        if template and template.request.check and "check" not in template.ask:
            # The template lets its operators check, and no more.
            self._by.require(Permission.RUN_ANYTHING, planned.environment)
        basis = db.session.get_one(DryRunBasis, dry_run.id)
        if fingerprints_of([], job)[KEYS] != basis.things[KEYS]:
            raise Conflict(f"Changed since the dry run: the key of a credential. {AGAIN}")
        job.basis = dict(basis.projects) or None
        for source in filter(None, (job.project, job.inventory_project)):
            if source.git_url:
                source.ref, source.published_only = basis.projects[commit_key(source)], False
        planned.commit = dry_run.commit
        check_same_hosts(job, dry_run.id)
        # Whatever the inventory says by the time it starts, no other host is touched.
        job.only_hosts = ",".join(map(exactly, self._hosts))

    def _link(self, run: Run) -> None:
        unapplied = sa.update(Run).filter_by(id=self._dry_run.id, applied_in=None)
        linked = unapplied.values(applied_in=run.id, apply_pending=False, apply_refusal=None)
        if not changed_rows(linked):
            raise Conflict(f"Run {self._dry_run.id} was applied already, a moment ago.")
        if cause := why_stale(self._dry_run.id):
            raise Conflict(cause)
        run.exclusive_hosts = self._hosts
