"""Between a survey's form and its answers. Fields are named as their errors are: `extra_vars.x`."""

from typing import Any

from webapp.automation.templates.typed_text import from_text
from webapp.core.reading.fields import validate, words
from webapp.core.web.forms import Form
from webapp.runs.request import RunRequest

Survey = list[dict[str, Any]]

_SWITCHES = ("check", "diff")
_LISTS = ("tags", "skip_tags")


def answer_fields(survey: Survey, answers: dict[str, Any]) -> dict[str, Any]:
    """The form's values for these answers, and the defaults for the rest."""
    return {
        f"extra_vars.{each['name']}": answers.get(each["name"], each.get("default"))
        for each in survey
    }


def read_answers(form: Form, survey: Survey) -> dict[str, Any]:
    answers = {each["name"]: _answer(form, each) for each in survey}
    return {name: value for name, value in answers.items() if value is not None}


def _answer(form: Form, question: dict[str, Any]) -> Any:
    field, kind = f"extra_vars.{question['name']}", question.get("type", "text")
    choices = question.get("choices", [])
    if kind == "boolean":
        return form.checked(field)
    if kind == "choices":
        picked = [from_text(each, "choice", choices) for each in form.chosen(field)]
        return picked if picked or "default" in question else None
    if kind == "secret":
        return form.secrets(field).get(field)
    if text := form.text(field):
        return from_text(text, kind, choices)
    # A default was filled in, so a blank field has been cleared on purpose.
    return "" if kind in ("text", "textarea") and "default" in question else None


def launch_fields(template: dict[str, Any]) -> dict[str, Any]:
    run = template["run"]
    return {
        **answer_fields(template.get("survey", []), {}),
        **{name: run.get(name, False) for name in _SWITCHES},
        **{name: ",".join(words(run.get(name))) for name in _LISTS},
        "verbosity": run.get("verbosity", 0),
    }


def to_launch(form: Form, name: str, template: dict[str, Any]) -> RunRequest:
    answers = read_answers(form, template.get("survey", []))
    request: dict[str, Any] = {"template": name, "extra_vars": answers}
    for field in template.get("ask", []):
        text, saved = form.text(field).strip(), form.initial.get(field, "")
        if field in _SWITCHES:
            request[field] = form.checked(field) if form.checked(field) != saved else None
        elif text != str(saved):
            request[field] = text or ([] if field in _LISTS else None)
    return validate(RunRequest, request)
