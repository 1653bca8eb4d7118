"""The saved schedules."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.job_templates.resolve import templates
from webapp.job_templates.survey import check_answers, secret_names
from webapp.named.routes import ThingIn
from webapp.named.shelf import Checked, Shelf
from webapp.reading.fields import Data, Line
from webapp.reading.secrets import Change
from webapp.rundir.vocabulary import MASK
from webapp.schedules.cron import check_cron, check_timezone, times_after
from webapp.schedules.models import Schedule
from webapp.storage.database import now
from webapp.web.permissions import Actor

DEFAULT_TIMEZONE = "UTC"


class ScheduleIn(ThingIn):
    read_only = ("next_runs", "last_firing")

    template: Line
    cron: Annotated[Line, AfterValidator(check_cron)] = Field(
        description="Five fields, or `@hourly`, `@daily`, `@weekly`, `@monthly` or `@yearly`."
    )
    timezone: Annotated[Line, AfterValidator(check_timezone)] = DEFAULT_TIMEZONE
    extra_vars: Data = Field({}, description="The answers to the template's survey.")
    enabled: bool = True


def map_schedule(body: dict[str, Any], change: Change) -> dict[str, Any]:
    """The mapper for a schedule's secrets: its answers to the template's secret questions."""
    if not body.get("extra_vars"):
        return body
    template = templates.find(body["template"])
    survey = template.shown.get("survey", []) if template else []
    # An answer whose question has gone may have been a secret.
    plain = {each["name"] for each in survey} - secret_names(survey)
    answers = {
        name: change(("extra_vars", name), value) if name not in plain or value == MASK else value
        for name, value in body["extra_vars"].items()
    }
    return body | {"extra_vars": answers}


def _check(name: str, given: ScheduleIn, _by: Actor) -> Checked:
    survey = templates.body_of(given.template, "template").survey
    before = schedules.find(name)
    # A schedule that its template has outgrown can still be paused.
    if given.enabled or not before or before.body.get("extra_vars", {}) != given.extra_vars:
        check_answers(survey, given.extra_vars)
    return Checked(
        uses=[templates.path(given.template)],
        shown=given.model_dump(include={"timezone", "enabled"}),
        columns={"due_at": _due_at(before, given) if given.enabled else None},
    )


def _due_at(before: Schedule | None, given: ScheduleIn) -> datetime | None:
    times = {"cron": given.cron, "timezone": given.timezone}
    if before and before.due_at and times.items() <= before.shown.items():
        return before.due_at  # It may have just come, and an edit must not drop it.
    return next(times_after(given.cron, given.timezone, now()), None)


schedules: Shelf[Schedule, ScheduleIn] = Shelf(
    "schedules", "schedule", Schedule, ScheduleIn, map_schedule, _check
)
