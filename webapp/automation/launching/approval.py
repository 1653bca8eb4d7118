"""A second person's decision on a run that waits for one."""

from typing import Any

import sqlalchemy as sa

from webapp.automation.templates.models import TemplateLaunch
from webapp.core import audit
from webapp.core.problems import Conflict, Forbidden
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, now
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.control import catch_up
from webapp.runs.find import get_run
from webapp.runs.models import Run

_UNDECIDED = (
    Run.status == Status.WAITING,
    Run.reason == Reason.APPROVAL,
    Run.stop_reason.is_(None),
)


def approve_run(run: Run, by: Actor) -> Run:
    if run.user == by.name and run.reason is Reason.APPROVAL:
        raise Forbidden(f"You launched run {run.id}, so another editor or admin must approve it.")
    _decide(run, by, audit.Action.APPROVE, status=Status.QUEUED, reason=None)
    mine = sa.update(TemplateLaunch).filter_by(run_id=run.id)
    db.session.execute(mine.values(approved_by=by.name, approved_at=now()))
    db.session.commit()
    settings().paths.wake_engine()
    return get_run(run.id)


def reject_run(run: Run, by: Actor) -> Run:
    _decide(run, by, audit.Action.REJECT, stop_reason=Reason.REJECTED, stopped_by=by.name)
    db.session.commit()
    settings().paths.wake_engine()
    return catch_up(run, lambda current: current.status.ended)


def _decide(run: Run, by: Actor, action: audit.Action, **change: Any) -> None:
    by.require(Permission.APPROVE_RUNS)
    if not changed_rows(sa.update(Run).where(Run.id == run.id, *_UNDECIDED).values(**change)):
        db.session.rollback()
        raise Conflict(f"Run {run.id} is not waiting for approval. Read the run again.")
    audit.record(by, action, f"runs/{run.id}", template=run.template, commit=run.commit)
