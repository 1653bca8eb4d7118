"""What keeps a run that has not started from starting, for a while or for good."""

from typing import Any

import sqlalchemy as sa

from webapp.accounts.environments.store import rules_of
from webapp.automation.approval.staleness import why_stale
from webapp.common.time_in_words import time_in_words
from webapp.core.settings import settings
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run

UNDECIDED = (
    Run.status == Status.WAITING,
    Run.reason == Reason.APPROVAL,
    Run.stop_reason.is_(None),
)
_UNSTARTED = (
    Run.status.in_([Status.QUEUED, Status.WAITING]),
    Run.started_at.is_(None),
    Run.stop_reason.is_(None),
)


def reason_to_hold(run: Run | sa.Row[*tuple[Any, ...]]) -> Reason | None:
    if run.not_before and run.not_before > now():
        return Reason.SCHEDULED
    if run.environment and not run.is_check and rules_of(run.environment).freeze:
        return Reason.FROZEN
    return None


def may_start(run_id: int) -> bool:
    """It leaves the write lock held, so that no freeze or edit comes between this and the claim."""
    lock_for_writing()
    run = db.session.get(Run, run_id, populate_existing=True)
    if run is None or reason_to_hold(run):
        return False
    if run.applies and (cause := why_stale(run.applies)):
        stop_unstarted(run_id, Reason.STALE, cause)
        return False
    return True


def stop_outdated() -> None:
    """End the requests that have waited too long, and the applies that have gone stale."""
    waiting = sa.select(Run.id, Run.environment, Run.created_at).where(*UNDECIDED)
    for run_id, name, since in db.session.execute(waiting).all():
        if name and since + (rules := rules_of(name)).patience <= now():
            message = f"Nobody approved it within {time_in_words(rules.approval_timeout)}."
            stop_unstarted(run_id, Reason.APPROVAL, message, *UNDECIDED)
    applies = sa.select(Run.id, Run.applies).where(*_UNSTARTED, Run.applies.is_not(None))
    for run_id, dry_run_id in db.session.execute(applies).all():
        if dry_run_id and (cause := why_stale(dry_run_id)):
            stop_unstarted(run_id, Reason.STALE, cause)


def stop_unstarted(
    run_id: int, reason: Reason, message: str, *only_if: sa.ColumnElement[bool]
) -> None:
    """The engine then ends it."""
    mine = sa.update(Run).where(Run.id == run_id, *_UNSTARTED, *only_if)
    db.session.execute(mine.values(stop_reason=reason, message=message))
    db.session.commit()
    settings().paths.wake_engine()
