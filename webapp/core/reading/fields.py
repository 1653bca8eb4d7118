"""The base of request schemas, and field types that several share."""

import re
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from playdeck.formats.text import tidy
from playdeck.formats.vaulted import VAULT_KEY, is_marked, unindented
from webapp.core.problems import FieldError, Invalid, suggestion
from webapp.core.storage.off_loop import grows_with_input

S = TypeVar("S", bound=BaseModel)

NAME_PATTERN = r"\w[\w .@+-]{0,99}"

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_MOST_ERRORS = 20
_IN_QUERY = {
    name: f" Where a route takes it, it goes in the address, as ?{name}=..."
    for name in ("wait", "fail", "follow")
}
# By the code of pydantic's error, or by its first word.
_WANTED = {
    "string_too_short": "at least {min_length} characters",
    "string_too_long": "at most {max_length} characters",
    "string_pattern_mismatch": "this in another form: it has a character that is not allowed there",
    "too_short": "at least {min_length} items",
    "too_long": "at most {max_length} items",
    "greater_than": "more than {gt}",
    "greater_than_equal": "{ge} or more",
    "less_than_equal": "at most {le}",
    "string": "text",
    "int": "a whole number",
    "bool": "true or false",
    "list": "a list",
    **dict.fromkeys(("float", "finite"), "a number"),
    **dict.fromkeys(("dict", "model"), "an object of names and values"),
    **dict.fromkeys(("literal", "enum"), "{expected}"),
    **dict.fromkeys(("date", "datetime"), "a date, such as 2030-01-31"),
}


class Typed(Enum):
    """In a field's annotation: how a form takes it, where the type alone does not say."""

    SECRET = auto()
    LINES = auto()
    NAMES = auto()
    FILE = auto()


class Schema(BaseModel):
    """Refuses unknown fields, and takes a null as a missing one."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    uploads: ClassVar[dict[str, str]] = {}
    """For an uploaded file's field name, the field that takes its content."""
    binary_uploads: ClassVar[tuple[str, ...]] = ()
    """The fields that take an uploaded file's bytes, and not its text."""
    mostly_text: ClassVar[dict[str, str]] = {}
    """For a form's field that is text even if it reads as JSON, the key that makes it an object."""

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [each.alias or name for name, each in cls.model_fields.items()]
        unknown = [name for name in given if name not in known]
        if unknown and cls.model_config.get("extra") == "forbid":
            raise _UnknownFields(unknown[:_MOST_ERRORS], known)
        return {name: value for name, value in given.items() if value is not None}

    def as_given(self, only: set[str] | None = None) -> dict[str, Any]:
        """The fields that were sent, as JSON."""
        return self.model_dump(mode="json", include=only, by_alias=True, exclude_unset=True)


class _UnknownFields(ValueError):
    def __init__(self, names: list[str], known: list[str]) -> None:
        self.messages = {
            name: f"Unknown field.{_IN_QUERY.get(name) or suggestion(name, known)}"
            for name in names
        }


def _one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("Control characters, such as a line break, are not allowed here.")
    return text


def _plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        for key in value:
            # Ansible's JSON reader would take such a key as an instruction.
            if key.startswith("__ansible_"):
                raise ValueError(
                    f"The name {key} is reserved by Ansible. A vaulted value is "
                    f'{{"{VAULT_KEY}": "$ANSIBLE_VAULT;..."}}.'
                )
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, dict | list) and not is_marked(each):
            _plain_keys(each)
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("This time is out of range.") from None


def _split_commas(values: Any) -> Any:
    listed = [values] if isinstance(values, str) else values
    return [part for each in listed for part in each.split(",")]


Line = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_one_line)]
LongLine = Annotated[str, Field(max_length=100_000), AfterValidator(_one_line)]
Paths = Annotated[Line | Annotated[list[Line], Field(max_length=100)], Typed.LINES]
# Each stops at the first wrong item, since a million of them would fill the memory with errors.
UP_TO_A_MILLION = Field(max_length=1_000_000, fail_fast=True)
UP_TO_10_000 = Field(max_length=10_000, fail_fast=True)
Data = Annotated[dict[str, Any], AfterValidator(_plain_keys)]
FileText = Annotated[str, AfterValidator(tidy), AfterValidator(unindented), Typed.FILE]
Moment = Annotated[datetime, AfterValidator(_in_utc)]
Names = Annotated[list[Line], UP_TO_10_000, Typed.NAMES]
Pasted = BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)
CommaSeparated = BeforeValidator(_split_commas)


@grows_with_input
def validate(schema: type[S], given: Any, field: str = "") -> S:
    """Build a schema, or raise Invalid with the path of each wrong value under `field`."""
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        details = error.errors(include_url=False)[: 100 * _MOST_ERRORS]
        found = [each for detail in details for each in _errors(detail, given, field)]
        raise Invalid.of(_most_telling(found)[:_MOST_ERRORS]) from None


def join(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part != "")


def _errors(detail: Any, given: Any, field: str) -> list[tuple[FieldError, bool]]:
    """Each error, and whether it only says that the value is of another type."""
    path = [field]
    is_missing = detail["type"] == "missing"
    for part in detail["loc"][:-1] if is_missing else detail["loc"]:
        # pydantic also lists the branch of a union, which is no part of the request.
        in_list = isinstance(given, list) and isinstance(part, int)
        if in_list or (isinstance(given, dict) and part in given):
            given = given[part]
            path.append(part)
    if is_missing:
        return [(FieldError(join(*path, detail["loc"][-1]), "This field is required."), False)]
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownFields):
        return [(FieldError(join(*path, n), text), False) for n, text in cause.messages.items()]
    return [(FieldError(join(*path), _message(detail)), detail["type"].endswith("_type"))]


def _message(detail: Any) -> str:
    """In our own words, by pydantic's code for the error."""
    code, facts = detail["type"], detail.get("ctx", {})
    if isinstance(cause := facts.get("error"), ValueError):
        return f"{str(cause).removesuffix('.')}."
    if code in ("too_short", "too_long") and isinstance(detail["input"], str):
        code = f"string_{code}"
    if facts.get("min_length") == 1:
        return "Fill this in." if code == "string_too_short" else "Give at least one."
    facts = {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in facts.items()}
    wanted = _WANTED.get(code) or _WANTED.get(code.partition("_")[0])
    return f"Give {wanted.format(**facts)}." if wanted else f"{detail['msg'].removesuffix('.')}."


def _most_telling(found: list[tuple[FieldError, bool]]) -> list[FieldError]:
    """Of the errors from a union's branches, keep those of the one that the value is meant for."""
    kept: dict[str, str] = {}
    for (field, message), only_type in found:
        if only_type and any(
            other.field.startswith(f"{field}.") or (other.field == field and not other_only_type)
            for other, other_only_type in found[: 10 * _MOST_ERRORS]
        ):
            continue
        if field not in kept:
            kept[field] = message
        elif only_type and (kind := message.removeprefix("Give ")) not in kept[field]:
            kept[field] = f"{kept[field].removesuffix('.')} or {kind}"
    return [FieldError(*each) for each in kept.items()]


def words(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []
