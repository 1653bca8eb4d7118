"""The fields of a run that a template's `ask` may list, for a saved thing that launches one."""

from typing import Any, Literal, get_args

import sqlalchemy as sa

from webapp.automation.templates.models import Template
from webapp.automation.templates.survey import secret_names
from webapp.common.masking import MASK
from webapp.core.reading.fields import Line, Schema
from webapp.core.reading.passwords import map_passwords
from webapp.core.reading.secrets import Change, Place
from webapp.core.storage.database import db
from webapp.resources.credentials.schema import Word
from webapp.runs.request import Patterns, PauseAfter, Verbosity, Words

Askable = Literal[
    "limit",
    "tags",
    "skip_tags",
    "check",
    "diff",
    "verbosity",
    "name",
    "ref",
    "inventory",
    "pause_after",
    "extra_vars",
]
RUN_FIELDS: tuple[str, ...] = tuple(each for each in get_args(Askable) if each != "extra_vars")


class LaunchFields(Schema):
    """All but `name`, which is the saved thing's own."""

    inventory: Line | None = None
    limit: Patterns | None = None
    tags: Words | None = None
    skip_tags: Words | None = None
    check: bool | None = None
    diff: bool | None = None
    verbosity: Verbosity | None = None
    ref: Word | None = None
    pause_after: PauseAfter | None = None


def map_answers(body: dict[str, Any], change: Change, place: Place = ()) -> dict[str, Any]:
    """The mapper for a body whose `extra_vars` answer the survey of its `template`."""
    if not body.get("extra_vars"):
        return body
    template = (
        db.session.scalar(sa.select(Template.masked).filter_by(name=body.get("template"))) or {}
    )
    survey = template.get("survey", [])
    # An answer whose question has gone may have been a secret.
    plain = {each["name"] for each in survey} - secret_names(survey)
    if "extra_vars" in template.get("ask", []) or body.get("all_variables"):
        free = {
            k: v for k, v in body["extra_vars"].items() if k not in plain | secret_names(survey)
        }
        where = (*place, "extra_vars")
        body = body | {"extra_vars": body["extra_vars"] | map_passwords(free, change, where, False)}
        plain |= free.keys()
    answers = {
        name: value
        if name in plain and value != MASK
        else change((*place, "extra_vars", name), value)
        for name, value in body["extra_vars"].items()
    }
    return body | {"extra_vars": answers}
