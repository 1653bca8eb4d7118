"""The saved schedules."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webapp.automation.schedules.models import Schedule
from webapp.automation.schedules.schema import ScheduleIn, launch_fields, times_after
from webapp.automation.templates.launch_fields import map_answers
from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.store import templates
from webapp.common.masking import MASK
from webapp.core import audit
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.reading import secrets
from webapp.core.reading.fields import validate, words
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.core.web.permissions import Actor
from webapp.resources.inventories.store import inventories


def _check(name: str, given: ScheduleIn, _by: Actor) -> CheckResult:
    template = templates.body_of(given.template, "template")
    fields = launch_fields(given.as_given())
    before = schedules.find(name)
    # A schedule that its template has outgrown can still be paused.
    old = (
        (before.with_secrets.get("extra_vars", {}), launch_fields(before.with_secrets))
        if before
        else None
    )
    if given.enabled or old != (given.extra_vars, fields):
        check_input(template, given.extra_vars, fields)
    shown = given.model_dump(include={"timezone", "enabled"})
    # An answer that was stored as a secret stays one, whatever its question has become.
    kept = [n for n, value in _secret_answers(before).items() if given.extra_vars.get(n) == value]
    if kept:
        answers = secrets.hide(map_answers, given.as_given())["extra_vars"]
        shown["extra_vars"] = answers | dict.fromkeys(kept, MASK)
    has_ended = given.rrule and not next(times_after(given.as_given(), now()), None)
    return CheckResult(
        warnings=["The rule has no time left, so the schedule will never fire."]
        if has_ended
        else [],
        uses=[templates.path(given.template), *map(inventories.path, words(given.inventory))],
        masked=shown,
        columns=_new_due_time(before, given),
    )


def _new_due_time(before: Schedule | None, given: ScheduleIn) -> dict[str, datetime | None]:
    if not given.enabled:
        return {"due_at": None}
    times = given.model_dump(include={"cron", "rrule", "timezone"})
    if before and before.due_at and all(before.masked.get(k) == v for k, v in times.items()):
        return {}  # It may have just come or fired, and an edit must not drop or repeat that.
    return {"due_at": next(times_after(times, now()), None)}


def _secret_answers(schedule: Schedule | None) -> dict[str, Any]:
    if schedule is None:
        return {}
    shown = schedule.masked.get("extra_vars", {})
    return {
        name: schedule.with_secrets["extra_vars"][name] for name in shown if shown[name] == MASK
    }


class _ScheduleStore(NamedThingStore[Schedule, ScheduleIn]):
    def with_stored_secrets(self, given: ScheduleIn, thing: Schedule | None) -> dict[str, Any]:
        # The mapper knows only the questions that are secret today.
        stored = _secret_answers(thing)
        if kept := {n: value for n, value in stored.items() if given.extra_vars.get(n) == MASK}:
            given = given.model_copy(update={"extra_vars": given.extra_vars | kept})
        return super().with_stored_secrets(given, thing)


schedules = _ScheduleStore("schedules", "schedule", Schedule, ScheduleIn, map_answers, _check)


def set_paused(name: str, is_paused: bool, by: Actor) -> Schedule:
    lock_for_writing()
    schedule = schedules.get_to_edit(name, by)
    if is_paused != bool(schedule.paused_by):
        schedule.paused_by, schedule.paused_at = (by.name, now()) if is_paused else (None, None)
        if schedule.due_at and not is_paused:  # The times that have passed are not run later.
            schedule.due_at = next(times_after(schedule.masked, now()), None)
        audit.record(by, audit.Action.PAUSE if is_paused else audit.Action.RESUME, schedule.path)
    db.session.commit()
    return schedule


def switch_schedule(name: str, enabled: bool, by: Actor) -> Schedule:
    """By its `enabled`, unless a project's file says that or it has been paused apart from it."""
    schedule = schedules.get(name)
    if schedule.managed_by or schedule.paused_by:
        return set_paused(name, not enabled, by)
    if schedule.masked["enabled"] != enabled:
        schedules.change(name, lambda saved: validate(ScheduleIn, saved | {"enabled": enabled}), by)
    return schedules.get(name)


def paused_schedules() -> Sequence[Schedule]:
    paused = sa.select(Schedule).where(Schedule.paused_by.is_not(None))
    return db.session.scalars(paused.order_by(Schedule.name)).all()
