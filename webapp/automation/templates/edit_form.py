"""Between a template and the form that edits it. What has no field of its own is kept as YAML."""

import json
from contextlib import suppress
from typing import Any

from webapp.automation.templates.models import Template
from webapp.automation.templates.survey import Question
from webapp.automation.templates.typed_text import from_text
from webapp.core.problems import Invalid
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import validate, words
from webapp.core.web.forms import Form, as_yaml

_FIELDS_OF = {
    "playbook": ("playbook", "project", "ref"),
    "module": ("module", "args", "hosts"),
    "tasks": ("tasks", "hosts"),
    "plays": ("plays",),
}
_NAMES = ("inventory", "credential")
_SWITCHES = ("check", "diff", "become")
_VARIABLES = ("extra_vars", "secret_vars")
_PATHS = ("inventory_paths", "vars_files")
_FILTERS = ("branches", "tags")


def to_fields(template: Template) -> dict[str, Any]:
    shown = template.shown
    fields = {name: shown.get(name) for name in ("description", "approval")}
    fields |= {"ask": shown.get("ask", [])} | _run_fields(dict(shown["run"]))
    if hook := shown.get("webhook"):
        fields |= {"has_webhook": True, "webhook.secret": hook["secret"]}
        fields |= {f"webhook.{name}": " ".join(hook.get(name, [])) for name in _FILTERS}
    questions = {f"q{index}": each for index, each in enumerate(shown.get("survey", []))}
    for key, question in questions.items():
        fields |= {f"{key}.{name}": value for name, value in _question_fields(question).items()}
    return fields | {"question": list(questions)}


def to_body(form: Form) -> dict[str, Any]:
    body = form.filled("description") | {
        "run": _run(form),
        "survey": [_question(form, key) for key in form.chosen("question")],
        "ask": form.chosen("ask"),
        "approval": form.checked("approval"),
    }
    if form.checked("has_webhook"):
        filters = {name: form.text(f"webhook.{name}").split() for name in _FILTERS}
        secret = form.secrets("webhook.secret").get("webhook.secret", "")
        body["webhook"] = {"secret": secret, **filters}
    return body


def _run_fields(run: dict[str, Any]) -> dict[str, Any]:
    what = next(name for name in _FIELDS_OF if name in run)
    fields = {
        name: run.pop(name) for name in (*_FIELDS_OF[what], "limit", *_SWITCHES) if name in run
    }
    fields |= {name: run.pop(name) for name in _NAMES if isinstance(run.get(name), str)}
    fields |= {name: as_yaml(run.pop(name, None)) for name in _VARIABLES}
    fields |= {name: ",".join(words(fields[name])) for name in {"hosts", "limit"} & fields.keys()}
    if what == "playbook":
        fields |= {name: "\n".join(words(run.pop(name, None))) for name in _PATHS}
    if isinstance(fields.get("args"), dict):
        fields["args"] = json.dumps(fields["args"], ensure_ascii=False)
    if is_list := isinstance(fields[what], list):
        fields[what] = as_yaml(fields[what])
    named = {f"run.{name}": value for name, value in fields.items()}
    return named | {"what": what, "more": as_yaml(run), "was_list": is_list}


def _run(form: Form) -> dict[str, Any]:
    what = form.text("what")
    if what not in _FIELDS_OF:
        raise Invalid("what", "Choose what to run.")
    typed = form.filled(*(f"run.{name}" for name in (*_FIELDS_OF[what], *_NAMES, "limit")))
    run = {field.removeprefix("run."): text for field, text in typed.items()}
    if what not in run:
        raise Invalid(f"run.{what}", "Say what to run.")
    if what == "playbook":
        paths = form.lines(*(f"run.{name}" for name in _PATHS))
        run |= {field.removeprefix("run."): lines for field, lines in paths.items()}
    if what in ("tasks", "plays"):
        # In the form that it was saved in, where a masked password finds its stored value.
        read = form.data if form.initial.get("was_list") else form.text
        run[what] = read(f"run.{what}")
    if run.get("args", "").startswith("{"):
        with suppress(ValueError):
            run["args"] = parse_json(run["args"])
    run |= {name: True for name in _SWITCHES if form.checked(f"run.{name}")}
    run |= {name: each for name in _VARIABLES if (each := _mapping(form, f"run.{name}"))}
    more = _mapping(form, "more")
    for name in more.keys() & run.keys():
        raise Invalid("more", f"`{name}` is set above too. Keep one of the two.")
    return run | more


def _mapping(form: Form, field: str) -> dict[str, Any]:
    found = form.data(field)
    if not isinstance(found, dict | None):
        raise Invalid(field, "Give each on its own line, as `name: value`.")
    return found or {}


def _question_fields(question: dict[str, Any]) -> dict[str, Any]:
    fields = question | {"saved": question, "choices": _lines(question.get("choices", []))}
    default, kind = fields.pop("default", None), question.get("type")
    if kind == "secret":
        return fields | {"secret_default": default}
    if kind in ("textarea", "choices"):
        return fields | {"long_default": _lines(default) if isinstance(default, list) else default}
    return fields | {"default": json.dumps(default) if isinstance(default, bool) else default}


def _question(form: Form, key: str) -> dict[str, Any]:
    def text(name: str) -> str:
        return form.text(f"{key}.{name}")

    saved = form.initial.get(f"{key}.saved") or {}
    question: dict[str, Any] = {
        name: text(name).strip() or None for name in ("name", "type", "label", "help", "pattern")
    }
    question["name"] = question["name"] or ""
    question["required"] = form.checked(f"{key}.required") or None
    question |= {name: from_text(text(name), "number", []) for name in ("min", "max") if text(name)}
    choices = _picks(text("choices"), saved.get("choices", []))
    question["choices"] = choices or None
    kind = text("type")
    if kind == "secret":
        default = form.secrets(f"{key}.secret_default").get(f"{key}.secret_default")
    elif kind == "choices":
        default = _picks(text("long_default"), choices) or None
    else:
        typed = text("long_default" if kind == "textarea" else "default")
        default = from_text(typed, kind, choices) if typed else None
    # A form cannot tell an empty default from none, so an empty one that was saved stays.
    if default is None and saved.get("default") in ("", []) and saved.get("type", "text") == kind:
        default = saved["default"]
    try:
        return validate(Question, question | {"default": default}, key).as_given()
    except Invalid as problem:
        # What is wrong with the question as a whole shows at its name.
        raise Invalid.of(
            each._replace(field=f"{key}.name") if each.field == key else each
            for each in problem.errors
        ) from None


def _picks(lines: str, known: list[Any]) -> list[Any]:
    return [from_text(line.strip(), "choice", known) for line in lines.split("\n") if line.strip()]


def _lines(values: list[Any]) -> str:
    return "\n".join(map(str, values))
