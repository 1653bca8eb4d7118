"""The fields that edit one of a survey's questions. Their names start with its `key`."""

import json
from typing import Any

from playdeck.formats.typed_text import from_text
from webapp.automation.templates.survey import ChoicesFrom, Question
from webapp.core.problems import Invalid
from webapp.core.web.form_fields import Codec, Fields, Lines, Secret, Values
from webapp.core.web.forms import Form, as_yaml


class _Number(Codec):
    def read(self, form: Form, name: str, saved: Any) -> Any:
        if isinstance(number := from_text(form.text(name).strip(), "number", []), str) and number:
            raise Invalid(name, "Give a number.")
        return None if number == "" else number


class _Choices(Lines):
    def read(self, form: Form, name: str, saved: Any) -> Any:
        typed = super().read(form, name, None) or []
        return [from_text(each, "choice", saved or []) for each in typed]


_OWN = Fields(
    Question,
    ["name", "type", "label", "help", "pattern", "required"],
    choices=_Choices(),
    min=_Number(),
    max=_Number(),
)
_SOURCE = Fields(ChoicesFrom, ["hosts", "groups", "output", "template"])


def question_fields(question: Values, key: str) -> Values:
    default, source = question.get("default"), question.get("choices_from", {})
    if question.get("type") == "data":
        default = as_yaml(default) or (default is not None and json.dumps(default)) or None
    elif isinstance(default, list | bool):
        default = "\n".join(map(str, default)) if isinstance(default, list) else json.dumps(default)
    return {
        **_OWN.fill(question, f"{key}."),
        **_SOURCE.fill(source, f"{key}.choices_from."),
        f"{key}.source": next((each for each in _SOURCE.names if each in source), "list"),
        _default_field(key, question.get("type")): default,
    }


def read_question(form: Form, key: str) -> Values:
    question = _OWN.read(form, f"{key}.")
    kind, saved = question.get("type", "text"), form.saved(f"{key}.") or {}
    if form.text(f"{key}.source") not in ("", "list"):
        question["choices_from"] = _SOURCE.read(form, f"{key}.choices_from.")
    field, choices = _default_field(key, kind), question.get("choices", [])
    # This also keeps an empty default, which a form cannot tell from none.
    if kind != "secret" and form.is_untouched(field, f"{key}.type") and "default" in saved:
        default = saved["default"]
    elif kind == "secret":
        default = Secret().read(form, field, saved.get("default"))
        default = default if isinstance(default, str) else None
    elif kind == "data":
        default = form.data(field)
    elif kind == "choices":
        default = _Choices().read(form, field, choices) or None
    else:
        default = read_value(form, field, kind, choices) if form.text(field) else None
    return question | {"default": default}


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


def _default_field(key: str, kind: str | None) -> str:
    return f"{key}.secret_default" if kind == "secret" else f"{key}.default"
