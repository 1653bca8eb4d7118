"""What every named thing takes and shows."""

import re
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, model_validator

from webapp.core.named.models import NamedThing
from webapp.core.problems import Invalid
from webapp.core.reading.fields import NAME_PATTERN, Schema
from webapp.core.web.api_blueprint import Out, Time


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name) or name != name.strip():
        raise Invalid(
            "name",
            "A name has up to 100 letters, digits, spaces and . _ - @ +, "
            "and starts with a letter or a digit.",
        )


class ThingIn(Schema):
    """The base of a PUT's body. It ignores what reading adds, so read, edit and write works."""

    read_only: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        added = ("name", "created_at", "updated_at", "warnings", "managed_by", *cls.read_only)
        return {name: value for name, value in given.items() if name not in added}


class ThingOut(Out):
    """A saved thing: the fields of its PUT, with secrets masked."""

    model_config = ConfigDict(extra="allow")

    name: str
    created_at: Time
    updated_at: Time
    managed_by: str | None = Field(
        None, description="The project whose `config` file has it, masked if you cannot see it."
    )


class SavedOut(ThingOut):
    """A thing that has just been saved."""

    warnings: list[str] = Field(
        [], description="What will probably not work as meant. It is left out if there is none."
    )


def show_thing(thing: NamedThing) -> ThingOut:
    times = {"created_at": thing.created_at, "updated_at": thing.updated_at}
    about = {"name": thing.name, "managed_by": thing.visible_manager}
    return ThingOut.model_validate(about | thing.visible_to_reader | times)
