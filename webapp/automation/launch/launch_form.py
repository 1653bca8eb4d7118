"""Between the form that launches a template and its run request."""

from typing import Any

from webapp.automation.templates.answer_form import answer_fields, questions_of, read_answers
from webapp.core.reading.fields import validate, words
from webapp.core.web.form_fields import FutureMoment
from webapp.core.web.forms import Form
from webapp.runs.request import RunRequest

_SWITCHES = ("check", "diff")
_LISTS = ("tags", "skip_tags")


def launch_fields(template: dict[str, Any], inventories: list[str]) -> dict[str, Any]:
    """`inventories` are those that the reader may choose."""
    run = template.get("run", {})
    own = [each for each in inventories if each == run.get("inventory") or len(inventories) == 1]
    return {
        **answer_fields(questions_of(template, with_defaults=True), {}),
        **{name: run.get(name, False) for name in _SWITCHES},
        **{name: ",".join(words(run.get(name))) for name in _LISTS},
        "verbosity": run.get("verbosity", 0),
        "pause_after": run.get("pause_after", ""),
        "inventory": own[0] if own else None,
    }


def to_launch(form: Form, name: str, template: dict[str, Any]) -> RunRequest:
    ask = template.get("ask", [])
    answers = read_answers(form, questions_of(template, with_defaults=True), "extra_vars" in ask)
    request: dict[str, Any] = {"template": name, "extra_vars": answers}
    request["not_before"] = FutureMoment().read(form, "not_before")
    for field in (each for each in ask if each != "extra_vars"):
        text, saved = form.text(field).strip(), form.initial.get(field, "")
        if field in _SWITCHES:
            request[field] = form.checked(field) if form.checked(field) != saved else None
        elif field == "inventory":
            request[field] = text or None
        elif text != str(saved):
            request[field] = text or ([] if field in _LISTS else None)
    return validate(RunRequest, request)
