"""Between a survey's form and its answers. Fields are named as their errors are: `extra_vars.x`."""

import json
from dataclasses import dataclass
from typing import Any

from playdeck.formats.typed_text import from_text
from webapp.automation.templates.question_fields import read_value
from webapp.common.masking import MASK
from webapp.core.web.forms import Form

_EMPTY_ANSWER: dict[str, Any] = {"text": "", "textarea": "", "secret": "", "choices": []}
_LONGEST_HINT = 80


@dataclass(frozen=True)
class AskedQuestion:
    """A question as a form shows it."""

    question: dict[str, Any]
    fallback: Any
    """What its variable is when there is no answer: the default, or else the template's own."""
    shows_default: bool
    """Whether its field starts with the default in it."""
    prefix: str = ""
    """For a step of a pipeline, which may leave any answer to an earlier one."""

    @property
    def field(self) -> str:
        return f"{self.prefix}extra_vars.{self.question['name']}"

    @property
    def kind(self) -> str:
        return str(self.question.get("type", "text"))

    @property
    def is_required(self) -> bool:
        """Whether a blank field is refused."""
        means_default = "default" in self.question and not self._blank_is_empty
        return bool(self.question.get("required")) and not (means_default or self.prefix)

    @property
    def when_blank(self) -> str:
        """What a blank field stands for, if that is anything."""
        if self.is_required or self._blank_is_empty or self.fallback in (None, "", []):
            return ""
        if self.kind == "secret" or self.fallback == MASK:
            return "Default: the template's secret"
        text = _in_words(self.fallback)
        return f"Default: {text if len(text) <= _LONGEST_HINT else text[:_LONGEST_HINT] + '…'}"

    @property
    def can_be_empty(self) -> bool:
        return self.kind in _EMPTY_ANSWER and not self.question.get("required")

    @property
    def _blank_is_empty(self) -> bool:
        """A default that was filled in has been cleared on purpose."""
        return self.shows_default and self.kind in _EMPTY_ANSWER

    def read(self, form: Form) -> Any:
        choices = self.question.get("choices", [])
        if self.kind == "boolean" and self.shows_default:
            return form.checked(self.field)
        if self.kind == "choices":
            answer: Any = [from_text(each, "choice", choices) for each in form.chosen(self.field)]
        elif self.kind == "secret":
            answer = form.secrets(self.field).get(self.field, "")
        else:
            answer = form.text(self.field) and read_value(form, self.field, self.kind, choices)
        if answer not in ("", []):
            return answer
        is_empty = self._blank_is_empty or form.checked(f"empty-{self.field}")
        return _EMPTY_ANSWER.get(self.kind) if is_empty else None


def questions_of(
    template: dict[str, Any], with_defaults: bool, prefix: str = ""
) -> list[AskedQuestion]:
    """`with_defaults` is for one launch. A schedule leaves them out, and so follows them."""
    own = template.get("run", {}).get("extra_vars", {})
    return [
        AskedQuestion(
            each,
            each.get("default", own.get(each["name"])),
            with_defaults and "default" in each and each.get("type") != "secret",
            prefix,
        )
        for each in template.get("survey", [])
    ]


def answer_fields(
    questions: list[AskedQuestion], answers: dict[str, Any], prefix: str = ""
) -> dict[str, Any]:
    fields: dict[str, Any] = {f"{prefix}given_answers": answers}
    for each in questions:
        default = each.question["default"] if each.shows_default else None
        value = answers.get(each.question["name"], default)
        if value in ("", []) and not each.shows_default:
            fields[f"empty-{each.field}"] = True
        elif isinstance(value, bool) and not each.shows_default:
            fields[each.field] = json.dumps(value)
        elif value is not None:
            fields[each.field] = value
    return fields


def read_answers(form: Form, questions: list[AskedQuestion]) -> dict[str, Any]:
    answers = {}
    for each in questions:
        given = form.initial.get(f"{each.prefix}given_answers")
        name, field = each.question["name"], each.field
        before = given.get(name) if isinstance(given, dict) else None
        if each.shows_default:
            before = each.question["default"]
        is_untouched = form.is_untouched(field, f"empty-{field}", f"forget-{field}")
        answer = before if before is not None and is_untouched else each.read(form)
        if answer is not None:
            answers[name] = answer
    return answers


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return " ".join(str(value).split())
