"""The form that edits a template."""

from collections.abc import Mapping
from typing import Any

from webapp.automation.templates.question_fields import question_fields, read_question
from webapp.automation.templates.request_fields import RequestFields
from webapp.automation.templates.schema import TemplateIn, WebhookIn
from webapp.automation.templates.step_fields import read_steps, step_fields
from webapp.core.web.form_fields import Fields, Lines, Values
from webapp.core.web.forms import Form

_RUN = RequestFields(
    by_what={
        "playbook": ("playbook", "project", "ref", "directory", "inventory_paths", "vars_files"),
        "module": ("module", "args", "hosts"),
        "tasks": ("tasks", "hosts"),
        "plays": ("plays",),
    },
    common=(
        *("inventory", "credential", "limit", "check", "diff", "become"),
        *("extra_vars", "secret_vars", "keep_files"),
    ),
    prefix="run.",
)
_OWN = Fields(
    TemplateIn,
    ["title", "description", "approval", "independent", "ask", "inventories"],
    launchers=Lines(",", ", "),
)
_WEBHOOK = Fields(WebhookIn, ["secret"], branches=Lines(r"[\s,]", " "), tags=Lines(r"[\s,]", " "))


def fill(body: Mapping[str, Any]) -> Values:
    fields = _OWN.fill(body) | _WEBHOOK.fill(body.get("webhook", {}), "webhook.")
    fields |= {"has_webhook": "webhook" in body, "no_recheck": not body.get("recheck", True)}
    fields |= (
        _RUN.fill(body["run"]) if "run" in body else step_fields(body["steps"]) | {"what": "steps"}
    )
    fields["question"] = [f"q{index}" for index in range(len(body.get("survey", [])))]
    for key, question in zip(fields["question"], body.get("survey", []), strict=True):
        fields |= question_fields(question, key)
    return fields


def read(form: Form) -> Values:
    body, questions = _OWN.read(form), form.chosen("question")
    form.aliases |= {f"survey.{index}": key for index, key in enumerate(questions)}
    form.aliases |= {f"survey.{form.text(f'{key}.name')}": key for key in questions}
    ask = [each for each in body.get("ask", []) if each != "inventory" or "inventories" in body]
    body["ask"] = [*dict.fromkeys([*ask, *(["inventory"] if "inventories" in body else [])])]
    body["survey"] = [read_question(form, key) for key in questions]
    body["recheck"] = False if form.checked("no_recheck") else None
    body["webhook"] = _WEBHOOK.read(form, "webhook.") if form.checked("has_webhook") else None
    if form.text("what") == "steps":
        return body | {"steps": read_steps(form)}
    _RUN.require_what(form, run := _RUN.read(form))
    return body | {"run": run}
