"""Between a survey's form and its answers. Fields are named as their errors are: `extra_vars.x`."""

import json
from dataclasses import dataclass
from typing import Any

from playdeck.formats.typed_text import from_text
from webapp.automation.templates.question_fields import read_value
from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.web.form_fields import Data, Secret
from webapp.core.web.forms import Form, as_yaml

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

    def read(self, form: Form, saved: Any) -> Any:
        choices = self.question.get("choices", [])
        if self.kind == "boolean" and self.shows_default:
            return form.checked(self.field)
        if self.kind == "data":
            return form.data(self.field)
        if self.kind == "choices":
            picks = (
                line.strip() if not choices else line
                for each in form.chosen(self.field)
                for line in each.splitlines()
            )
            answer: Any = [from_text(each, "choice", choices) for each in picks if each]
        elif self.kind == "secret":
            answer = Secret().read(form, self.field, saved) or ""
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
    asked = {each.question["name"] for each in questions}
    fields = Data().fill(f"{prefix}variables", {k: v for k, v in answers.items() if k not in asked})
    for each in questions:
        default = each.question["default"] if each.shows_default else None
        value = answers.get(each.question["name"], default)
        if each.kind == "data":
            fields[each.field] = as_yaml(value) or ("" if value is None else json.dumps(value))
        elif value in ("", []) and not each.shows_default:
            fields[f"empty-{each.field}"] = True
        elif isinstance(value, bool) and not each.shows_default:
            fields[each.field] = json.dumps(value)
        elif value is not None:
            fields[each.field] = value
    return fields


def read_answers(
    form: Form, questions: list[AskedQuestion], takes_any: bool, prefix: str = ""
) -> dict[str, Any]:
    saved = (form.saved(prefix) or {}).get("extra_vars", {})
    if not form.is_untouched(f"{prefix}template"):
        saved = {}  # They were not shown beside another template's questions.
    answers = (form.data(field := f"{prefix}variables") or {}) if takes_any else {}
    if not isinstance(answers, dict):
        raise Invalid(field, "Give each on its own line, as `name: value`.")
    form.aliases |= {f"{prefix}extra_vars.{name}": f"{field}.{name}" for name in answers}
    for each in questions:
        name = each.question["name"]
        before = each.question["default"] if each.shows_default else saved.get(name)
        is_untouched = form.is_untouched(
            *(start + each.field for start in ("", "empty-", "forget-"))
        )
        answer = before if before is not None and is_untouched else each.read(form, before)
        if answer is not None:
            answers[name] = answer
    return answers


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return " ".join(str(value).split())
