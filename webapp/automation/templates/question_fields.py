"""Between a survey's question and the fields that edit it. Their names start with its `key`."""

import json
from typing import Any

from playdeck.formats.typed_text import from_text
from webapp.automation.templates.survey import Question
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.forms import Form

_DEFAULT_FIELD = {
    "secret": "secret_default",
    "boolean": "yes_or_no",
    "textarea": "long_default",
    "choices": "long_default",
}


def question_fields(question: dict[str, Any], key: str) -> dict[str, Any]:
    fields = {"type": "text", **question, "saved": question}
    fields["choices"] = _lines(question.get("choices", []))
    default = fields.pop("default", None)
    if isinstance(default, list | bool):
        default = _lines(default) if isinstance(default, list) else json.dumps(default)
    fields[_DEFAULT_FIELD.get(fields["type"], "default")] = default
    return {f"{key}.{name}": value for name, value in fields.items()}


def read_question(form: Form, key: str) -> dict[str, Any]:
    saved = form.initial.get(f"{key}.saved")
    saved = saved if isinstance(saved, dict) else {}
    texts = form.filled(*(f"{key}.{name}" for name in ("name", "type", "label", "help", "pattern")))
    question = {"name": ""} | {field.removeprefix(f"{key}."): text for field, text in texts.items()}
    question["required"] = form.checked(f"{key}.required") or None
    for bound in ("min", "max"):
        if text := form.text(f"{key}.{bound}").strip():
            question[bound] = from_text(text, "number", [])
            if isinstance(question[bound], str):
                raise Invalid(f"{key}.{bound}", "Give a number.")
    choices = saved.get("choices", [])
    if not form.is_untouched(f"{key}.choices"):
        choices = _picks(form.text(f"{key}.choices"), choices)
    question |= {"choices": choices or None, "default": _default(form, key, saved, choices)}
    try:
        return validate(Question, question, key).as_given()
    except Invalid as problem:
        # What is wrong with the question as a whole shows at its name.
        raise Invalid.of(
            each._replace(field=f"{key}.name") if each.field == key else each
            for each in problem.errors
        ) from None


def read_value(form: Form, field: str, kind: str, choices: list[Any]) -> Any:
    """An answer or a default. It warns of a number that is not kept as it was typed."""
    text = form.text(field)
    value = from_text(text, kind, choices)
    if kind in ("integer", "number") and str(value) not in (text, text.strip()):
        form.warnings.append(
            f"`{text.strip()}` is read as the number {value}. "
            "To keep it as typed, the question must ask for text."
        )
    return value


def _default(form: Form, key: str, saved: dict[str, Any], choices: list[Any]) -> Any:
    kind = form.text(f"{key}.type")
    field = f"{key}.{_DEFAULT_FIELD.get(kind, 'default')}"
    # This also keeps an empty default, which a form cannot tell from none.
    if form.is_untouched(field, f"{key}.type") and "default" in saved:
        return saved["default"]
    if kind == "secret":
        return form.secrets(field).get(field)
    if not (text := form.text(field)):
        return None
    return _picks(text, choices) if kind == "choices" else read_value(form, field, kind, choices)


def _picks(lines: str, known: list[Any]) -> list[Any]:
    return [from_text(line.strip(), "choice", known) for line in lines.split("\n") if line.strip()]


def _lines(values: list[Any]) -> str:
    return "\n".join(map(str, values))
