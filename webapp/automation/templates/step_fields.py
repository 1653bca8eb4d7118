"""Between a pipeline's steps and the fields that edit them. Their names start with a step's key.

In the form, a step needs others by their keys, which no new name or order changes.
"""

import hashlib
from typing import Any

import sqlalchemy as sa

from webapp.automation.templates.answer_form import (
    AskedQuestion,
    answer_fields,
    questions_of,
    read_answers,
)
from webapp.automation.templates.asked_fields import asked_fields, read_asked
from webapp.automation.templates.launch_fields import LaunchFields, map_answers
from webapp.automation.templates.models import Template
from webapp.automation.templates.store import templates
from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import words
from webapp.core.storage.database import db
from webapp.core.web.forms import Form

_OF_TEMPLATE = ("given_answers", "given_fields", "extra_vars.")


def step_templates() -> list[str]:
    steps = sa.func.coalesce(sa.func.json_array_length(Template.shown, "$.steps"), 0)
    names = sa.select(Template.name).where(steps == 0).order_by(Template.name)
    return list(db.session.scalars(names))


def asked_of_step(key: str, template: str) -> tuple[dict[str, Any], list[AskedQuestion]]:
    """The template as the reader may see it, and its survey."""
    found = templates.find(template)
    seen = found.seen if found else {}
    return seen, questions_of(seen, with_defaults=False, prefix=f"{key}.")


def step_fields(pipeline: Template) -> dict[str, Any]:
    fields: dict[str, Any] = {"step": [], "pipeline": pipeline}
    before: list[str] = []
    for saved in pipeline.shown["steps"]:
        step, key = secrets.hide(map_answers, saved), _key_of(saved["name"])
        own = {name: step.get(name) for name in ("name", "template", "approval", "needs_only")}
        own |= {"when": step.get("when", "success"), "saved": step}
        own["needs"] = list(map(_key_of, _needs_of(step, before)))
        fields |= {f"{key}.{name}": value for name, value in own.items()}
        _, survey = asked_of_step(key, step["template"])
        fields |= answer_fields(survey, step.get("extra_vars", {}), f"{key}.")
        given = {name: step[name] for name in LaunchFields.model_fields if name in step}
        fields |= asked_fields(given, f"{key}.")
        fields["step"].append(key)
        before = [step["name"]]
    return fields


def read_steps(form: Form) -> list[dict[str, Any]]:
    names = {key: form.filled(f"{key}.name").get(f"{key}.name", "") for key in form.chosen("step")}
    if not names:
        raise Invalid("steps", "Add at least one step.")
    # An error names a step by its place, or for a secret by its name.
    form.aliases |= {f"steps.{name}": key for key, name in names.items()}
    form.aliases |= {f"steps.{index}": key for index, key in enumerate(names)}
    before = [[], *([name] for name in names.values())]
    return [_read_step(form, key, names, each) for key, each in zip(names, before, strict=False)]


def _read_step(form: Form, key: str, names: dict[str, str], before: list[str]) -> dict[str, Any]:
    saved = form.initial.get(f"{key}.saved")
    saved = saved if isinstance(saved, dict) else {}
    template = form.text(f"{key}.template")
    if template != saved.get("template"):
        # The saved answers were not shown beside another template's questions.
        unshown = tuple(f"{key}.{each}" for each in _OF_TEMPLATE)
        form.initial = {k: v for k, v in form.initial.items() if not k.startswith(unshown)}
    seen, survey = asked_of_step(key, template)
    answers = read_answers(form, survey)
    if saved and saved["name"] != names[key]:
        answers |= _secrets_of(form.initial["pipeline"], saved["name"], answers, survey)
    ask = [name for name in seen.get("ask", []) if name in LaunchFields.model_fields]
    needs = [names[each] for each in form.chosen(f"{key}.needs") if each in names]
    is_as_saved = set(needs) == set(_needs_of(saved, before))
    return read_asked(form, ask, f"{key}.") | {
        "name": names[key],
        "template": template,
        "needs": saved.get("needs") if is_as_saved else needs,
        "when": None if form.text(f"{key}.when") == "success" else form.text(f"{key}.when"),
        "approval": form.checked(f"{key}.approval") or None,
        "needs_only": form.checked(f"{key}.needs_only") or None,
        "extra_vars": answers or None,
    }


def _secrets_of(
    pipeline: Template, old_name: str, answers: dict[str, Any], survey: list[AskedQuestion]
) -> dict[str, Any]:
    """A mask finds its secret by the step's name, so a renamed step must take its own along."""
    steps = templates.body_of(pipeline.name, "").steps
    stored = next((step.extra_vars for step in steps if step.name == old_name), {})
    secret = (each.question["name"] for each in survey if each.kind == "secret")
    return {name: stored[name] for name in secret if name in stored and answers.get(name) == MASK}


def _needs_of(step: dict[str, Any], before: list[str]) -> list[str]:
    return before if step.get("needs") is None else words(step["needs"])


def _key_of(saved_name: str) -> str:
    """Not its place, which may have changed since the form was opened."""
    return f"s{hashlib.blake2b(saved_name.encode(), digest_size=6).hexdigest()}"
