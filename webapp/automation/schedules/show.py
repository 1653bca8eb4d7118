"""A schedule as the API and the pages show it."""

from collections.abc import Mapping
from datetime import datetime
from itertools import islice
from typing import Any

import sqlalchemy as sa

from webapp.automation.schedules.models import Firing, FiringOutcome, Schedule
from webapp.automation.schedules.schema import times_after
from webapp.automation.templates.launch_fields import map_answers
from webapp.core.named.schema import ThingOut, show_thing
from webapp.core.reading import secrets
from webapp.core.storage.database import LARGEST_INTEGER, db, now
from webapp.core.web.api_blueprint import Out, Time
from webapp.rundir.events import timestamp


class FiringOut(Out):
    id: int
    due_at: Time
    outcome: FiringOutcome
    message: str | None
    run_id: int | None


def next_times(schedule: Mapping[str, Any]) -> list[datetime]:
    return list(islice(times_after(schedule, now()), 5))


def next_runs(schedule: Schedule) -> list[datetime]:
    return (
        next_times(schedule.masked) if schedule.masked["enabled"] and not schedule.paused_by else []
    )


def list_firings(schedule: Schedule, most: int, before: int = LARGEST_INTEGER) -> list[Firing]:
    mine = sa.select(Firing).where(Firing.schedule_id == schedule.id, Firing.id < before)
    return list(db.session.scalars(mine.order_by(Firing.id.desc()).limit(most)))


def show_schedule(schedule: Schedule) -> ThingOut:
    last = [FiringOut.model_validate(each) for each in list_firings(schedule, 1)]
    added = {
        "next_runs": [timestamp(each) for each in next_runs(schedule)],
        "paused_by": schedule.paused_by,
        "last_firing": last[0].model_dump(mode="json") if last else None,
    }
    # Masked again, since a question may have become secret after the schedule was saved.
    shown = secrets.hide(map_answers, show_thing(schedule).model_dump())
    return ThingOut.model_validate(shown | added)
