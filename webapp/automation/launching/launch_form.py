"""Between the form that launches a template and its run request."""

from typing import Any

from webapp.automation.launching.answer_form import answer_fields, questions_of, read_answers
from webapp.core.reading.fields import validate, words
from webapp.core.web.forms import Form
from webapp.runs.request import RunRequest

_SWITCHES = ("check", "diff")
_LISTS = ("tags", "skip_tags")


def launch_fields(template: dict[str, Any]) -> dict[str, Any]:
    run = template["run"]
    return {
        **answer_fields(questions_of(template, with_defaults=True), {}),
        **{name: run.get(name, False) for name in _SWITCHES},
        **{name: ",".join(words(run.get(name))) for name in _LISTS},
        "verbosity": run.get("verbosity", 0),
    }


def to_launch(form: Form, name: str, template: dict[str, Any]) -> RunRequest:
    answers = read_answers(form, questions_of(template, with_defaults=True))
    request: dict[str, Any] = {"template": name, "extra_vars": answers}
    for field in template.get("ask", []):
        text, saved = form.text(field).strip(), form.initial.get(field, "")
        if field in _SWITCHES:
            request[field] = form.checked(field) if form.checked(field) != saved else None
        elif text != str(saved):
            request[field] = text or ([] if field in _LISTS else None)
    return validate(RunRequest, request)
