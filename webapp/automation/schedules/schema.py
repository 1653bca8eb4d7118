"""What a schedule holds, and which of it is secret."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.automation.schedules.cron import check_cron, check_timezone
from webapp.automation.templates.schema import ASKABLE
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import secret_names
from webapp.common.masking import MASK
from webapp.core.named.schema import ThingIn
from webapp.core.reading.fields import Data, Line
from webapp.core.reading.secrets import Change
from webapp.resources.credentials.schema import Word
from webapp.runs.request import Patterns, Verbosity, Words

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

    # What the template's `ask` may list.
    inventory: Line | None = None
    limit: Patterns | None = None
    tags: Words | None = None
    skip_tags: Words | None = None
    check: bool | None = None
    diff: bool | None = None
    verbosity: Verbosity | None = None
    ref: Word | None = None
    run_name: Line | None = Field(None, description="A launch's `name`.")


def launch_fields(body: dict[str, Any]) -> dict[str, Any]:
    """What a schedule with this body sets, of the fields that a template's `ask` may list."""
    given = body | {"name": body.get("run_name")}
    return {name: given[name] for name in ASKABLE if given.get(name) is not None}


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
