"""The fields that edit a pipeline's steps. Their names start with a step's key.

In the form, a step needs others by their keys, which no new name or order changes.
"""

import hashlib
from typing import Any

import sqlalchemy as sa
from flask import request

from webapp.automation.templates.answer_form import (
    AskedQuestion,
    answer_fields,
    questions_of,
    read_answers,
)
from webapp.automation.templates.launch_fields import LaunchFields, map_answers
from webapp.automation.templates.models import Template
from webapp.automation.templates.step_graph import needs_of
from webapp.automation.templates.steps import StepIn
from webapp.automation.templates.store import templates
from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import words
from webapp.core.storage.database import db
from webapp.core.web.form_fields import Fields, Values
from webapp.core.web.forms import Form

_IN_GROUP = "member"
_ASKED = list(LaunchFields.model_fields)
_OF_ANY_STEP = ["name", "template", "approval", "needs_only", "any_edge"]
_FIELDS = Fields(StepIn, [*_OF_ANY_STEP, *_ASKED, "limit_from", "all_variables"])


def step_templates() -> list[str]:
    steps = sa.func.coalesce(sa.func.json_array_length(Template.masked, "$.steps"), 0)
    names = sa.select(Template.name).where(steps == 0).order_by(Template.name)
    return list(db.session.scalars(names))


def asked_of_step(key: str, template: str) -> tuple[dict[str, Any], list[AskedQuestion]]:
    """The template as the reader may see it, and its survey."""
    found = templates.find(template)
    seen = found.visible_to_reader if found else {}
    return seen, questions_of(seen, with_defaults=False, prefix=f"{key}.")


def step_fields(steps: list[Values]) -> Values:
    fields: Values = {"step": [_key_of(each["name"]) for each in steps]}
    needs = needs_of(steps)
    for key, saved in zip(fields["step"], steps, strict=True):
        step = secrets.hide(map_answers, saved)
        _, survey = asked_of_step(key, step.get("template", ""))
        fields |= _FIELDS.fill(step, f"{key}.")
        fields |= answer_fields(survey, step.get("extra_vars", {}), f"{key}.")
        is_by_edges = "edges" in step or "group_of" in step
        fields[f"{key}.when"] = "edges" if is_by_edges else step.get("when", "success")
        edges = step.get("edges", {}) | dict.fromkeys(step.get("group_of", []), _IN_GROUP)
        fields[f"{key}.edges"] = [f"{_key_of(name)}:{on}" for name, on in edges.items()]
        fields[f"{key}.needs"] = list(map(_key_of, needs[step["name"]]))
    return fields


def read_steps(form: Form) -> list[Values]:
    names = {key: form.text(f"{key}.name").strip() for key in form.chosen("step")}
    if not names:
        raise Invalid("steps", "Add at least one step.")
    # An error names a step by its place, or for a secret by its name.
    form.aliases |= {f"steps.{name}": key for key, name in names.items()}
    form.aliases |= {f"steps.{index}": key for index, key in enumerate(names)}
    before = [[], *([name] for name in names.values())]
    return [_read_step(form, key, names, each) for key, each in zip(names, before, strict=False)]


def _read_step(form: Form, key: str, names: dict[str, str], before: list[str]) -> Values:
    saved, when = form.saved(f"{key}.") or {}, form.text(f"{key}.when")
    seen, survey = asked_of_step(key, form.text(f"{key}.template"))
    ask = seen.get("ask", [])
    own = [*ask, "all_variables", *(["limit_from"] if "limit" in ask else [])] if seen else []
    step = _FIELDS.read(form, f"{key}.", only=[*_OF_ANY_STEP, *own])
    takes_any = "extra_vars" in ask or "all_variables" in step
    answers = read_answers(form, survey, takes_any, f"{key}.")
    if saved and saved["name"] != step.get("name"):
        answers |= _secrets_of(saved["name"], answers)
    step["extra_vars"] = answers or None
    if when == "edges":
        chosen = (each.partition(":") for each in form.chosen(f"{key}.edges"))
        roles = {names[other]: on for other, _, on in chosen if other in names}
        edges = {name: on for name, on in roles.items() if on != _IN_GROUP}
        members = [name for name in roles if name not in edges]
        if set(members) == set(saved.get("group_of", [])):
            members = saved.get("group_of", [])
        if members or not step.keys() & {"template", "approval"}:
            return step | {"group_of": members, "edges": edges or None}
        return step | {"edges": edges}
    needs = [names[each] for each in form.chosen(f"{key}.needs") if each in names]
    is_as_saved = set(needs) == set(before if saved.get("needs") is None else words(saved["needs"]))
    step["needs"] = saved.get("needs") if is_as_saved else needs
    return step | {"when": None if when in ("", "success") else when}


def _secrets_of(old_name: str, answers: Values) -> Values:
    """A mask finds its secret by the step's name, so a renamed step must take its own along."""
    steps = templates.body_of((request.view_args or {})["name"], "").steps
    stored = next((step.extra_vars for step in steps if step.name == old_name), {})
    return {name: stored[name] for name in stored if answers.get(name) == MASK}


def _key_of(saved_name: str) -> str:
    """Not its place, which may have changed since the form was opened."""
    return f"s{hashlib.blake2b(saved_name.encode(), digest_size=6).hexdigest()}"
