"""The saved schedules."""

from datetime import datetime

from webapp.automation.schedules.cron import times_after
from webapp.automation.schedules.models import Schedule
from webapp.automation.schedules.schema import ScheduleIn, map_schedule
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import check_answers
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.storage.database import now
from webapp.core.web.permissions import Actor


def _check(name: str, given: ScheduleIn, _by: Actor) -> CheckResult:
    survey = templates.body_of(given.template, "template").survey
    before = schedules.find(name)
    # A schedule that its template has outgrown can still be paused.
    if given.enabled or not before or before.body.get("extra_vars", {}) != given.extra_vars:
        check_answers(survey, given.extra_vars)
    return CheckResult(
        uses=[templates.path(given.template)],
        shown=given.model_dump(include={"timezone", "enabled"}),
        columns={"due_at": _due_at(before, given) if given.enabled else None},
    )


def _due_at(before: Schedule | None, given: ScheduleIn) -> datetime | None:
    times = {"cron": given.cron, "timezone": given.timezone}
    if before and before.due_at and times.items() <= before.shown.items():
        return before.due_at  # It may have just come, and an edit must not drop it.
    return next(times_after(given.cron, given.timezone, now()), None)


schedules: NamedThingStore[Schedule, ScheduleIn] = NamedThingStore(
    "schedules", "schedule", Schedule, ScheduleIn, map_schedule, _check
)
