"""Holding a schedule back for a while, as in an incident, with no change to what is saved."""

from collections.abc import Sequence

import sqlalchemy as sa

from webapp.automation.schedules.models import Schedule
from webapp.automation.schedules.schema import times_after
from webapp.automation.schedules.store import schedules
from webapp.core import audit
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.core.web.permissions import Actor


def set_paused(name: str, is_paused: bool, by: Actor) -> Schedule:
    lock_for_writing()
    schedule = schedules.get_to_edit(name, by)
    if is_paused != bool(schedule.paused_by):
        schedule.paused_by, schedule.paused_at = (by.name, now()) if is_paused else (None, None)
        if schedule.due_at and not is_paused:  # The times that have passed are not run later.
            schedule.due_at = next(times_after(schedule.shown, now()), None)
        audit.record(by, audit.Action.PAUSE if is_paused else audit.Action.RESUME, schedule.path)
    db.session.commit()
    return schedule


def paused_schedules() -> Sequence[Schedule]:
    paused = sa.select(Schedule).where(Schedule.paused_by.is_not(None))
    return db.session.scalars(paused.order_by(Schedule.name)).all()
