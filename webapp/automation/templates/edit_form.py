"""Between a template and the form that edits it."""

from typing import Any

from webapp.automation.templates.models import Template
from webapp.automation.templates.question_fields import question_fields, read_question
from webapp.automation.templates.request_fields import RequestFields
from webapp.automation.templates.step_fields import read_steps, step_fields
from webapp.core.web.forms import Form

_RUN = RequestFields(
    by_what={
        "playbook": ("playbook", "project", "ref", "inventory_paths", "vars_files"),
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
_FILTERS = ("branches", "tags")


def to_fields(template: Template) -> dict[str, Any]:
    shown = template.shown
    fields = {
        name: shown.get(name) for name in ("description", "approval", "independent", "webhook")
    }
    fields |= {name: shown.get(name, []) for name in ("ask", "inventories")}
    fields["launchers"] = ", ".join(shown.get("launchers", []))
    fields["no_recheck"] = not shown.get("recheck", True)
    if template.is_pipeline:
        fields |= step_fields(template) | {"what": "steps"}
    else:
        fields |= _RUN.fill(shown["run"])
    if hook := shown.get("webhook"):
        fields |= {"has_webhook": True, "webhook.secret": hook["secret"]}
        fields |= {f"webhook.{name}": " ".join(hook.get(name, [])) for name in _FILTERS}
    questions = {f"q{index}": each for index, each in enumerate(shown.get("survey", []))}
    for key, question in questions.items():
        fields |= question_fields(question, key)
    return fields | {"question": list(questions)}


def to_body(form: Form) -> dict[str, Any]:
    inventories = form.chosen("inventories")
    body = (
        form.filled("description")
        | _what_runs(form)
        | {
            "survey": [read_question(form, key) for key in form.chosen("question")],
            "ask": form.chosen("ask") + (["inventory"] if inventories else []),
            "inventories": inventories,
            "approval": form.checked("approval"),
            "independent": form.checked("independent") or None,
            "launchers": [*filter(None, map(str.strip, form.text("launchers").split(",")))] or None,
            "recheck": False if form.checked("no_recheck") else None,
        }
    )
    if form.checked("has_webhook"):
        secret = form.secrets("webhook.secret").get("webhook.secret", "")
        body["webhook"] = {"secret": secret} | {name: _filter(form, name) for name in _FILTERS}
    return body


def _what_runs(form: Form) -> dict[str, Any]:
    if form.text("what") == "steps":
        return {"steps": read_steps(form)}
    run = _RUN.read(form)
    _RUN.require_what(form, run)
    return {"run": run}


def _filter(form: Form, name: str) -> list[str]:
    saved, field = form.initial.get("webhook"), f"webhook.{name}"
    is_kept = isinstance(saved, dict) and form.is_untouched(field)
    return form.initial["webhook"].get(name, []) if is_kept else form.text(field).split()
