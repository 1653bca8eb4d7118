"""What a schedule holds."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from webapp.automation.schedules.cron import check_cron, check_timezone, cron_times
from webapp.automation.schedules.rrule import Recurrence, check_rrule
from webapp.automation.templates.launch_fields import RUN_FIELDS, LaunchFields
from webapp.core.named.schema import ThingIn
from webapp.core.problems import Invalid
from webapp.core.reading.fields import Data, Line

DEFAULT_TIMEZONE = "UTC"


class ScheduleIn(ThingIn, LaunchFields):
    """It may also set the fields that its template's `ask` lists."""

    read_only = ("next_runs", "last_firing", "paused_by")

    template: Line
    cron: Annotated[Line, AfterValidator(check_cron)] | None = Field(
        None, description="Five fields, or `@hourly`, `@daily`, `@weekly`, `@monthly` or `@yearly`."
    )
    rrule: Annotated[str, Field(max_length=4000), AfterValidator(check_rrule)] | None = Field(
        None, description="An iCalendar rule with its DTSTART, in place of `cron`."
    )
    timezone: Annotated[Line, AfterValidator(check_timezone)] = DEFAULT_TIMEZONE
    extra_vars: Data = Field({}, description="The answers to the template's survey.")
    enabled: bool = True
    run_name: Line | None = Field(None, description="A launch's `name`.")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.cron is None) == (self.rrule is None):
            raise Invalid("cron", "Give exactly one of `cron` and `rrule`.")
        return self


def times_after(schedule: Mapping[str, Any], moment: datetime) -> Iterator[datetime]:
    """For a schedule's body. In UTC, each later than the last."""
    timezone = schedule.get("timezone") or DEFAULT_TIMEZONE
    if rule := schedule.get("rrule"):
        return Recurrence(rule, timezone).times_after(moment)
    return cron_times(schedule["cron"], timezone, moment)


def timezone_of(schedule: Mapping[str, Any]) -> str:
    """A rule that names its own goes by that."""
    timezone = schedule.get("timezone") or DEFAULT_TIMEZONE
    return Recurrence(rule, timezone).timezone if (rule := schedule.get("rrule")) else timezone


def launch_fields(body: dict[str, Any]) -> dict[str, Any]:
    """What a schedule with this body sets, of the fields that a template's `ask` may list."""
    given = body | {"name": body.get("run_name")}
    return {name: given[name] for name in RUN_FIELDS if given.get(name) is not None}
