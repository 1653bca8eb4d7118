"""Stopping a run."""

import sqlalchemy as sa

from webapp.core import audit
from webapp.core.problems import Conflict
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db
from webapp.core.web.permissions import Actor
from webapp.rundir.vocabulary import UNENDED, Reason
from webapp.runs.control import catch_up, require_control
from webapp.runs.find import get_run
from webapp.runs.models import Run


def cancel_run(run: Run, by: Actor) -> Run:
    """Ask the engine to stop the run. One that had not started has ended when this returns."""
    require_control(run, by)
    with_its_steps = Run.id.in_([run.id, run.second_look]) | (Run.parent == run.id)
    unended = sa.update(Run).where(with_its_steps, Run.status.in_(UNENDED))
    if not changed_rows(unended.values(stop_reason=Reason.USER, stopped_by=by.name)):
        db.session.rollback()
        raise Conflict(f"Run {run.id} has ended already: it is {get_run(run.id).status}.")
    audit.record(by, audit.Action.CANCEL, f"runs/{run.id}")
    db.session.commit()
    settings().paths.wake_engine()
    return catch_up(run, lambda now: now.status.ended or now.started_at is not None)
