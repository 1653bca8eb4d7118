"""A second person's decision on a run that waits for one."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from webapp.accounts.environments.store import rules_of
from webapp.automation.approval.holds import UNDECIDED, reason_to_hold, stop_unstarted
from webapp.automation.approval.later_steps import why_none_could_follow
from webapp.automation.approval.same_hosts import check_same_hosts
from webapp.automation.approval.staleness import why_stale
from webapp.core import audit
from webapp.core.problems import Conflict, Forbidden
from webapp.core.reading.fields import Schema
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, lock_for_writing, now
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.events import timestamp
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.control import catch_up
from webapp.runs.find import get_run
from webapp.runs.models import Run, RunSecrets
from webapp.runs.steps import message_of

_DECISIONS = {audit.Action.APPROVE: "approved", audit.Action.REJECT: "rejected"}


class DecisionIn(Schema):
    # The first release took any body.
    model_config = ConfigDict(extra="ignore")
    takes_any_body = True

    comment: Annotated[str, Field(max_length=4000)] | None = Field(
        None, description="It is kept with the run, and in the audit."
    )


def is_undecided(run: Run) -> bool:
    return run.status is Status.WAITING and run.reason is Reason.APPROVAL and not run.stop_reason


def expiry_of(run: Run) -> datetime | None:
    """Outside of all environments, a request waits for ever."""
    return run.created_at + rules_of(run.environment).patience if run.environment else None


def why_not_approvable(run: Run) -> str | None:
    """Whoever the approver is."""
    if run.superseded_by and run.environment:
        return (
            f"Run {run.id} is superseded: the later run {run.superseded_by} has changed the same "
            "inventory, and this one could undo that. Reject it, and launch again."
        )
    if (expiry := expiry_of(run)) and expiry <= now():
        return f"Run {run.id} has waited too long for approval. Launch it again."
    return why_none_could_follow(run) or (why_stale(run.applies) if run.applies else None)


def approve_run(run: Run, given: DecisionIn, by: Actor) -> Run:
    _require_decider(run, by)
    if run.user == by.name and run.reason is Reason.APPROVAL:
        other = "approver" if rules_of(run.environment).approvers else "editor or admin"
        raise Forbidden(f"You launched run {run.id}, so another {other} must approve it.")
    if run.applies and is_undecided(run) and not why_not_approvable(run):
        _check_hosts(run, run.applies)
    lock_for_writing()
    run = get_run(run.id)
    if is_undecided(run) and (cause := why_not_approvable(run)):
        db.session.rollback()
        raise Conflict(cause)
    queued = {"status": Status.QUEUED, "reason": reason_to_hold(run), "message": None}
    _decide(run, by, audit.Action.APPROVE, given, **queued)
    return get_run(run.id)


def reject_run(run: Run, given: DecisionIn, by: Actor) -> Run:
    _require_decider(run, by)
    _decide(run, by, audit.Action.REJECT, given, stop_reason=Reason.REJECTED, stopped_by=by.name)
    return catch_up(run, lambda current: current.status.ended)


def is_approver_of(run: Run, by: Actor) -> bool:
    """A pipeline may be in several environments. One's approver decides, if they see all."""
    places = run.environments
    return all(map(by.sees, places)) and any(by.can(Permission.APPROVE_RUNS, e) for e in places)


def _require_decider(run: Run, by: Actor) -> None:
    if run.is_partly_hidden:
        raise Forbidden(f"Only someone who may see every step of run {run.id} can decide on it.")
    if not is_approver_of(run, by):
        by.require(Permission.APPROVE_RUNS, run.environments[0])


def _check_hosts(run: Run, dry_run_id: int) -> None:
    if job := db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run.id)):
        try:
            check_same_hosts(Job.from_json(job), dry_run_id)
        except Conflict as problem:
            stop_unstarted(run.id, Reason.STALE, problem.detail)
            raise


def _decide(run: Run, by: Actor, action: audit.Action, given: DecisionIn, **change: Any) -> None:
    comment = (given.comment or "").replace("\r\n", "\n").strip() or None
    decision = {"user": by.name, "time": timestamp(now()), "decision": _DECISIONS[action]}
    change["decisions"] = [*run.decisions, decision | {"comment": comment}]
    if not changed_rows(sa.update(Run).where(Run.id == run.id, *UNDECIDED).values(**change)):
        db.session.rollback()
        step = db.session.scalar(sa.select(Run.id).where(Run.parent == run.id, *UNDECIDED))
        cause = f"Its step's run, {step}, is." if step else message_of(get_run(run.id))
        cause = cause or "Read the run again."
        raise Conflict(f"Run {run.id} is not waiting for approval. {cause}")
    about = {"template": run.template, "commit": run.commit, "environment": run.environment}
    audit.record(by, action, f"runs/{run.id}", None, **about, comment=comment)
    db.session.commit()
    settings().paths.wake_engine()
