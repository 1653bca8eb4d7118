"""A second person's decision on a run that waits for one."""

from dataclasses import replace
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from webapp.accounts.environments.store import rules_of
from webapp.automation.launch.gate import Action, Stage, Verdict, gate
from webapp.automation.launch.gate_facts import UNDECIDED, CurrentFacts, is_approver, request_of
from webapp.automation.launch.hosts import check_same_hosts, job_of
from webapp.automation.launch.models import Terms
from webapp.automation.launch.store import drop
from webapp.core import audit
from webapp.core.problems import Conflict, Forbidden
from webapp.core.reading.fields import Schema
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, lock_for_writing, now
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.events import timestamp
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.control import catch_up
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.steps import message_of

_DECISIONS = {audit.Action.APPROVE: "approved", audit.Action.REJECT: "rejected"}


class DecisionIn(Schema):
    comment: Annotated[str, Field(max_length=4000)] | None = Field(
        None, description="It is kept with the run, and in the audit."
    )


def is_undecided(run: Run) -> bool:
    return run.status is Status.WAITING and run.reason is Reason.APPROVAL and not run.stop_reason


def if_approved(run: Run) -> tuple[str | None, Verdict | None]:
    """Why nobody can approve it, or else what the gate would say once somebody has."""
    with seeing_everything():
        if not (is_undecided(run) and (request := request_of(run.id))):
            return None, None
        verdict = gate(request, facts := CurrentFacts())
        if verdict.action is Action.RENEW:
            return f"{verdict.cause} A fresh dry run is taking its place.", None
        if verdict.action is Action.REFUSE:
            return (
                f"Run {run.id} is {verdict.reason}. {verdict.cause}"
                if verdict.other
                else verdict.cause,
                None,
            )
        return None, gate(replace(request, stage=Stage.QUEUED, is_approved=True), facts)


def approve_run(run: Run, given: DecisionIn, by: Actor) -> Run:
    _require_decider(run, by)
    if run.user == by.name and run.reason is Reason.APPROVAL:
        other = "approver" if rules_of(run.environment).approvers else "editor or admin"
        raise Forbidden(f"You launched run {run.id}, so another {other} must approve it.")
    if run.applies and if_approved(run)[1]:
        _check_hosts(run, run.applies)
    lock_for_writing()
    obstacle, then = if_approved(run := get_run(run.id))
    if obstacle:
        db.session.rollback()
        raise Conflict(obstacle)
    db.session.execute(sa.update(Terms).filter_by(run_id=run.id).values(is_approved=True))
    queued = {
        "status": Status.QUEUED,
        "reason": then and then.reason,
        "message": then and then.cause,
    }
    _decide(run, by, audit.Action.APPROVE, given, **queued)
    return get_run(run.id)


def reject_run(run: Run, given: DecisionIn, by: Actor) -> Run:
    _require_decider(run, by)
    _decide(run, by, audit.Action.REJECT, given, stop_reason=Reason.REJECTED, stopped_by=by.name)
    return catch_up(run, lambda current: current.status.ended)


def _require_decider(run: Run, by: Actor) -> None:
    if run.is_partly_hidden:
        raise Forbidden(f"Only someone who may see every step of run {run.id} can decide on it.")
    if not is_approver(by, run.environments):
        by.require(Permission.APPROVE_RUNS, run.environments[0])


def _check_hosts(run: Run, dry_run_id: int) -> None:
    try:
        check_same_hosts(job_of(run.id), dry_run_id)
    except Conflict as problem:
        drop(run.id, Verdict(Action.REFUSE, Reason.STALE, problem.detail))
        db.session.commit()
        settings().paths.wake_engine()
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
