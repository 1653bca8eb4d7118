"""Running a successful dry run again, for real and unchanged."""

import logging
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from webapp.accounts.environments.store import rules_of
from webapp.automation.launch.create import AS_DRY_RUN, launch
from webapp.automation.launch.gate import AGAIN, Action, Verdict, gate, needs_approval
from webapp.automation.launch.hosts import check_same_hosts, for_order, hosts_of, template_at_launch
from webapp.automation.launch.models import DryRunBasis, Terms
from webapp.automation.launch.pipeline_plan import Launcher, PipelinePlan
from webapp.automation.launch.plan import BasedOn, plan, with_tree
from webapp.automation.launch.rerun import based_on_run
from webapp.automation.launch.snapshot import KEYS, changed_things
from webapp.automation.launch.store import drop
from webapp.automation.launch.world import Present, request_of
from webapp.automation.templates.schema import TemplateIn
from webapp.common.time_in_words import time_in_words
from webapp.core.problems import Conflict, Problem, TooBusy, Unavailable
from webapp.core.reading.fields import Moment, Schema, validate
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, now
from webapp.core.web.permissions import Permission
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs import signals
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin, repeated_run, stored_request
from webapp.runs.models import Kind, Run
from webapp.runs.request import RunRequest, exactly

log = logging.getLogger(__name__)

_OF_THE_REQUEST = ("age", "approval", "is_rollback", "line", "pipeline", "undoes", "undoes_since")


class ApplyIn(Schema):
    not_before: Moment | None = Field(None, description="Stay queued until this time.")


def apply_run(dry_run: Run, given: ApplyIn, origin: Origin) -> Run:
    require_control(dry_run, origin.by)
    if only_checks(dry_run):
        origin.by.require(Permission.RUN_ANYTHING, dry_run.environment)
    return _apply(dry_run, given, origin, is_automatic=False)


def only_checks(dry_run: Run) -> bool:
    """Such a template lets its operators check, and no more."""
    saved = template_at_launch(dry_run)
    return bool(saved and saved["run"].get("check") and "check" not in saved.get("ask", []))


def why_not_applicable(run: Run) -> str | None:
    """As far as that can be told without Ansible or the gate."""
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
    return (cause := changed_things(run.id)) and f"{cause} {AGAIN}"


def due_applies() -> list[int]:
    due = sa.select(Run.id).where(Run.apply_pending == sa.true(), Run.status.not_in(UNENDED))
    return list(db.session.scalars(due))


def apply_by_itself(run_id: int) -> None:
    """The flag falls in the apply's own transaction, so a kill neither loses nor repeats it."""
    dry_run = db.session.get(Run, run_id)
    if dry_run is None or not dry_run.apply_pending:
        return
    refusal = {}
    if dry_run.status is Status.SUCCESSFUL:
        given = validate(ApplyIn, {"not_before": stored_request(dry_run).get("not_before")})
        try:
            _apply(dry_run, given, _in_the_name_of(dry_run), is_automatic=True)
        except (TooBusy, Unavailable):
            raise  # It is tried again, until the dry run is too old.
        except Problem as problem:
            log.warning("run=%d cannot be applied: %s", run_id, problem.detail)
            refusal = {"apply_refusal": problem.detail, "dropped_at": now()}
    pending = sa.update(Run).filter_by(id=run_id, apply_pending=True)
    if changed_rows(pending.values(apply_pending=False, **refusal)) and refusal:
        signals.apply_refused.send(db.session.get_one(Run, run_id, populate_existing=True))
    db.session.commit()
    settings().paths.wake_engine()


def renew(run_id: int) -> None:
    """Put a fresh dry run in the place of an apply whose hosts its own template has changed."""
    request, world = request_of(run_id), Present()
    if request is None or (verdict := gate(request, world)).action is not Action.RENEW:
        return
    run = db.session.get_one(Run, run_id)
    goes_to_approver = needs_approval(replace(request, is_approved=False), world)

    def replace_it(fresh: Run) -> None:
        then = "Its apply goes to the approver." if goes_to_approver else "Read it, and apply it."
        cause = f"{verdict.cause} Run {fresh.id} is a fresh dry run. {then}"
        link = {"continued_in": fresh.id} if goes_to_approver else {}
        if not drop(run_id, verdict._replace(cause=cause), **link):
            raise Conflict("It has been stopped.")

    asked = stored_request(run)
    based_on = _based_on(db.session.get_one(Run, request.applies), asked, goes_on_in=run)
    terms = {**based_on.terms, "apply_pending": goes_to_approver}
    origin = replace(_in_the_name_of(run), parent=run.parent, name=run.name, on_stored=replace_it)
    try:
        launch(
            validate(RunRequest, asked),
            origin,
            replace(based_on, forced=AS_DRY_RUN, terms=terms, is_automatic=True),
        )
    except (TooBusy, Unavailable):
        raise
    except Problem as problem:
        cause = f"{verdict.cause} A fresh dry run was refused: {problem.detail}"
        drop(run_id, Verdict(Action.REFUSE, verdict.reason, cause))
        db.session.commit()
        settings().paths.wake_engine()


def _in_the_name_of(run: Run) -> Origin:
    """So that its launcher cannot approve what follows from it."""
    launcher = Launcher(name=run.user, user_id=db.session.get_one(Terms, run.id).user_id)
    return Origin(launcher.stand_in, run.trigger)


def _based_on(dry_run: Run, asked: dict[str, Any], goes_on_in: Run | None) -> BasedOn:
    """`goes_on_in` is the run whose request this carries on, if it is not a new one."""
    based_on = based_on_run(dry_run, asked, dry_run.commit, limit=True)
    basis, own = db.session.get(DryRunBasis, dry_run.id), db.session.get(Terms, dry_run.id)
    terms = {**based_on.terms, "age": own.age if own else dry_run.id}
    based_on = replace(based_on, commits=basis.projects if basis else {}, terms=terms)
    if goes_on_in is None:
        return based_on
    earlier = db.session.get_one(Terms, goes_on_in.id)
    terms = {name: getattr(earlier, name) for name in _OF_THE_REQUEST}
    if not goes_on_in.parent:
        return replace(based_on, terms=terms)
    template = validate(TemplateIn, template_at_launch(goes_on_in))
    branches = PipelinePlan.of(goes_on_in.parent).branches
    return replace(
        based_on, template=template, branches=branches, terms=terms, rollbacks=earlier.rollbacks
    )


def _apply(dry_run: Run, given: ApplyIn, origin: Origin, is_automatic: bool) -> Run:
    hosts, is_awaited = hosts_of(dry_run.id), dry_run.apply_pending

    def link(run: Run) -> None:
        unapplied = sa.update(Run).filter_by(id=dry_run.id, applied_in=None)
        linked = {"applied_in": run.id, "continued_in": run.id if is_awaited else None}
        settled = {"apply_pending": False, "apply_refusal": None, "dropped_at": None}
        if not changed_rows(unapplied.values(**linked, **settled)):
            raise Conflict(f"Run {dry_run.id} was applied already, a moment ago.")
        run.exclusive_hosts = hosts

    origin = replace(origin, applies=dry_run.id, name=dry_run.name, on_stored=link)
    origin = replace(origin, parent=dry_run.parent if is_awaited else None)
    asked = stored_request(dry_run) | {"not_before": given.not_before}
    if "check" in asked:
        asked["check"] = False
    based_on = _based_on(dry_run, asked, dry_run if is_awaited else None)
    request = with_tree(validate(RunRequest, asked), origin.by)
    if earlier := repeated_run(request, origin):
        return earlier
    if cause := why_not_applicable(dry_run):
        raise Conflict(cause)
    basis = db.session.get_one(DryRunBasis, dry_run.id)
    based_on = replace(
        based_on,
        forced={"check": False, "diff": dry_run.request.get("diff", False), "exclusive": True},
        # Whatever the inventory says by the time it starts, no other host is touched.
        job={"basis": dict(basis.projects) or None, "only_hosts": ",".join(map(exactly, hosts))},
        keys=basis.things[KEYS],
        is_automatic=is_automatic,
    )
    found = check_same_hosts(plan(request, origin, based_on).plan.job, dry_run.id)
    terms = {
        **based_on.terms,
        "hosts": for_order(found) if found and not found.adds_hosts else hosts,
    }
    if only_checks(dry_run):
        terms["permission"] = Permission.RUN_ANYTHING
    return launch(request, origin, replace(based_on, terms=terms))
