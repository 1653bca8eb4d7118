"""A survey's questions, and checking the answers to them."""

import re
from enum import StrEnum, auto
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictFloat, StrictInt, model_validator

from playdeck.formats.variable_names import check_variable_name
from webapp.automation.templates.answer_patterns import matches
from webapp.common.masking import MASK
from webapp.core.problems import FieldError, Invalid, suggestion
from webapp.core.reading.fields import Line, Schema, join
from webapp.core.storage.off_loop import grows_with_input
from webapp.runs.request import Patterns

_MOST_ERRORS = 20
_LONGEST_TEXT = 100_000
_ANY_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CONTROL_BUT_LINES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_NOT_IN_A_KEY = re.compile(r"\{[{%#]|^#jinja2:|^__ansible_")


class QuestionType(StrEnum):
    TEXT = auto()
    TEXTAREA = auto()
    SECRET = auto()
    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    CHOICE = auto()
    CHOICES = auto()
    DATA = auto()


_TEXTS = (QuestionType.TEXT, QuestionType.TEXTAREA, QuestionType.SECRET)
_PICKS = (QuestionType.CHOICE, QuestionType.CHOICES)


def check_data(value: Any) -> None:
    """Ansible would template such a key, and decrypt such a value for whoever sent it."""
    for key in value if isinstance(value, dict) else ():
        if _NOT_IN_A_KEY.search(key):
            raise ValueError(
                "This is plain data, so it cannot have a vault, or a template as a key."
            )
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            check_data(each)


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    return pattern


class ChoicesFrom(Schema):
    """Give one of `hosts`, `groups` and `output`."""

    hosts: Patterns | None = Field(None, description="A host pattern, in the launch's inventory.")
    groups: Line | None = Field(None, description="Its groups' names, as in `web_*,!web_old`.")
    output: Line | None = Field(None, description="An output of `template`'s last successful run.")
    template: Line | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.model_fields_set not in ({"hosts"}, {"groups"}, {"output", "template"}):
            raise ValueError("Give `hosts`, or `groups`, or `output` with `template`.")
        return self


class Question(Schema):
    name: Annotated[Line, AfterValidator(check_variable_name)] = Field(description="The variable.")
    type: QuestionType = QuestionType.TEXT
    label: Line | None = None
    help: Line | None = Field(None, description="A hint under the field.")
    required: bool = False
    default: Any = None
    choices: Annotated[list[Line | StrictInt | StrictFloat], Field(max_length=1000)] = []
    choices_from: ChoicesFrom | None = Field(None, description="In place of `choices`.")
    min: StrictInt | StrictFloat | None = Field(
        None, description="The least value, length of text or number of choices."
    )
    max: StrictInt | StrictFloat | None = None
    pattern: Annotated[Line, AfterValidator(_regular_expression)] | None = Field(
        None, description="A regular expression that the whole text must match."
    )

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if self.choices and self.choices_from:
            raise ValueError("Give `choices` or `choices_from`, not both.")
        if (self.type in _PICKS) != bool(self.choices or self.choices_from):
            raise ValueError("The types `choice` and `choices` need `choices`, and no other does.")
        if len(set(map(str, self.choices))) != len(self.choices):
            raise ValueError("A choice is listed twice.")
        if self.pattern and self.type not in _TEXTS:
            raise ValueError("`pattern` goes only with `text`, `textarea` and `secret`.")
        has_bounds = self.min is not None or self.max is not None
        if has_bounds and self.type in (
            QuestionType.BOOLEAN,
            QuestionType.CHOICE,
            QuestionType.DATA,
        ):
            raise ValueError(f"`min` and `max` do not go with `{self.type}`.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is more than `max`.")
        if self.default is not None and not self._is_mask(self.default):
            try:
                self._checked(self.default)
            except ValueError as error:
                raise ValueError(f"The default is not a valid answer. {error}") from None
        return self

    @property
    def needs_answer(self) -> bool:
        return self.required and self.default is None

    def value_for(self, answer: Any) -> Any:
        """The variable's value, or None to leave it unset. Raises ValueError for a wrong answer."""
        if self._is_mask(answer):
            if self.default is None:
                raise ValueError(f"{MASK} stands for a stored secret, but none is stored here.")
            answer = None
        if answer is None:
            answer = self.default
        blanks: tuple[Any, ...] = (None,) if self.type is QuestionType.DATA else (None, "", [])
        if self.required and answer in blanks:
            raise ValueError("This question needs an answer.")
        return None if answer is None else self._checked(answer)

    def _is_mask(self, answer: Any) -> bool:
        return self.type is QuestionType.SECRET and answer == MASK

    def _checked(self, answer: Any) -> Any:
        # No message quotes the answer, which may be a secret.
        if self.type in _TEXTS:
            self._check_text(answer)
        elif self.type is QuestionType.BOOLEAN:
            if not isinstance(answer, bool):
                raise ValueError("Give true or false.")
        elif self.type is QuestionType.DATA:
            check_data(answer)
        elif self.type is QuestionType.CHOICE:
            return self._choice(answer)
        elif self.type is QuestionType.CHOICES:
            if not isinstance(answer, list):
                raise ValueError("Give a list of choices.")
            answer = list(dict.fromkeys(map(self._choice, answer)))
            self._check_bounds(len(answer), "Choose {}.")
        else:
            return self._number(answer)
        return answer

    def _check_text(self, answer: Any) -> None:
        if not isinstance(answer, str):
            raise ValueError("Give text; in JSON, put it in quotes.")
        if len(answer) > _LONGEST_TEXT:
            raise ValueError(f"Give at most {_LONGEST_TEXT} characters.")
        if (_ANY_CONTROL if self.type is QuestionType.TEXT else _CONTROL_BUT_LINES).search(answer):
            raise ValueError("This has a control character, which is not allowed here.")
        self._check_bounds(len(answer), "Give {} characters.")
        if self.pattern and not matches(self.pattern, answer):
            raise ValueError(f"This must match the pattern {self.pattern}")

    def _number(self, answer: Any) -> Any:
        if self.type is QuestionType.INTEGER:
            if type(answer) is float and answer.is_integer():
                answer = int(answer)
            if type(answer) is not int:
                raise ValueError("Give a whole number.")
        elif type(answer) not in (int, float):
            raise ValueError("Give a number.")
        self._check_bounds(answer, "Give {}.")
        return answer

    def _choice(self, answer: Any) -> Any:
        if self.choices_from:  # The launch looks those up, and checks the answer against them.
            if type(answer) not in (str, int, float):
                raise ValueError("A choice is text or a number.")
            return answer
        if isinstance(answer, bool) or answer not in self.choices:
            raise ValueError(f"Choose from: {', '.join(map(str, self.choices[:50]))}.")
        return self.choices[self.choices.index(answer)]

    def _check_bounds(self, amount: float, sentence: str) -> None:
        if self.min is not None and amount < self.min:
            raise ValueError(sentence.format(f"at least {self.min}"))
        if self.max is not None and amount > self.max:
            raise ValueError(sentence.format(f"at most {self.max}"))


@grows_with_input
def check_answers(
    survey: list[Question], given: dict[str, Any], takes_any: bool = False
) -> dict[str, Any]:
    """The variables that these answers and the defaults set. Raises Invalid with every fault."""
    names, errors, values = [question.name for question in survey], [], {}
    for name in (each for each in given if each not in names):
        try:
            if not takes_any:
                nearest = suggestion(name, names)
                raise ValueError(f"The template's survey does not ask for this.{nearest}")
            check_data(given[check_variable_name(name)])
            values[name] = given[name]
        except ValueError as error:
            errors.append(FieldError(join("extra_vars", name), str(error)))
            if len(errors) == _MOST_ERRORS:
                break
    for question in survey:
        try:
            if (value := question.value_for(given.get(question.name))) is not None:
                values[question.name] = value
        except ValueError as error:
            errors.append(FieldError(join("extra_vars", question.name), str(error)))
    if errors:
        raise Invalid.of(errors)
    return values


def secret_names(survey: list[dict[str, Any]]) -> set[str]:
    """The names of the secret questions, in a survey as JSON."""
    return {each["name"] for each in survey if each.get("type") == QuestionType.SECRET}
