"""The schedules that could not launch. They leave no run, so nothing else on the page shows it."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from webapp.automation.schedules.models import Firing, FiringOutcome, Schedule
from webapp.core.storage.database import db


def refused_schedules() -> Sequence[sa.Row[str, datetime, str | None]]:
    """The `name`, `due_at` and `message` of each whose last time was refused, unless paused."""
    last = sa.select(sa.func.max(Firing.id)).where(Firing.schedule_id == Schedule.id)
    refused = (
        sa.select(Schedule.name, Firing.due_at, Firing.message)
        .join_from(Schedule, Firing, Firing.id == last.correlate(Schedule).scalar_subquery())
        .where(Schedule.due_at.is_not(None), Firing.outcome == FiringOutcome.REFUSED)
    )
    return db.session.execute(refused.order_by(Schedule.name)).all()
