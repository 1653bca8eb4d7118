"""What a schedule holds, and which of it is secret."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.automation.schedules.cron import check_cron, check_timezone
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import secret_names
from webapp.common.masking import MASK
from webapp.core.named.schema import ThingIn
from webapp.core.reading.fields import Data, Line
from webapp.core.reading.secrets import Change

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
