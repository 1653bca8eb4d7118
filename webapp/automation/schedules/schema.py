"""What a schedule holds."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.automation.schedules.cron import check_cron, check_timezone
from webapp.automation.templates.launch_fields import ASKABLE, LaunchFields
from webapp.core.named.schema import ThingIn
from webapp.core.reading.fields import Data, Line

DEFAULT_TIMEZONE = "UTC"


class ScheduleIn(ThingIn, LaunchFields):
    """It may also set the fields that its template's `ask` lists."""

    read_only = ("next_runs", "last_firing", "paused_by")

    template: Line
    cron: Annotated[Line, AfterValidator(check_cron)] = Field(
        description="Five fields, or `@hourly`, `@daily`, `@weekly`, `@monthly` or `@yearly`."
    )
    timezone: Annotated[Line, AfterValidator(check_timezone)] = DEFAULT_TIMEZONE
    extra_vars: Data = Field({}, description="The answers to the template's survey.")
    enabled: bool = True
    run_name: Line | None = Field(None, description="A launch's `name`.")


def launch_fields(body: dict[str, Any]) -> dict[str, Any]:
    """What a schedule with this body sets, of the fields that a template's `ask` may list."""
    given = body | {"name": body.get("run_name")}
    return {name: given[name] for name in ASKABLE if given.get(name) is not None}
