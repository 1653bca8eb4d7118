"""Filling a form from a body, and reading it back. A field's type in the schema picks its codec."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any, get_origin
from zoneinfo import ZoneInfo

from flask import request
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading import shapes
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import Typed, words
from webapp.core.storage.database import now
from webapp.core.web.forms import Form, as_yaml

Values = dict[str, Any]


class Codec:
    """This one is for a line of text, a number or one choice. The schema converts the text."""

    def fill(self, name: str, value: Any) -> Values:
        return {name: str(value).removesuffix(".0") if isinstance(value, float) else value}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        """None leaves the field out of the body."""
        return form.text(name).strip() or None

    def is_unchanged(self, form: Form, name: str, saved: Any) -> bool:
        shown = {name: None} if saved is None else self.fill(name, saved)
        return form.is_untouched(*shown, shown=shown)


class Checkbox(Codec):
    def read(self, form: Form, name: str, saved: Any) -> Any:
        return form.checked(name)


class YesNoOrBlank(Codec):
    def fill(self, name: str, value: Any) -> Values:
        return {name: json.dumps(value)}


class Ticks(Codec):
    def read(self, form: Form, name: str, saved: Any) -> Any:
        return form.chosen(name)


class Words(Codec):
    """One pattern or several, as on a command line."""

    def fill(self, name: str, value: Any) -> Values:
        return {name: ",".join(words(value))}


class Lines(Codec):
    def __init__(self, between: str = "\n", shown_between: str = "\n") -> None:
        self._between, self._shown_between = between, shown_between

    def fill(self, name: str, value: Any) -> Values:
        return {name: self._shown_between.join(map(str, words(value)))}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        found = [*filter(None, map(str.strip, re.split(self._between, form.text(name))))]
        return found[0] if len(found) == 1 and isinstance(saved, str) else found or None


class Data(Codec):
    """Any JSON value, typed as YAML."""

    def fill(self, name: str, value: Any) -> Values:
        return {name: as_yaml(value)}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        return form.data(name)


class FileText(Data):
    """Kept as it was typed. A list stays one, so that a masked password finds its stored value."""

    def fill(self, name: str, value: Any) -> Values:
        return {name: value if isinstance(value, str) else as_yaml(value)}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        if text := form.upload(f"{name}_file"):
            return text
        if isinstance(saved, list):
            return form.data(name)
        return text if (text := form.text(name)).strip() else None

    def is_unchanged(self, form: Form, name: str, saved: Any) -> bool:
        return not request.files.get(f"{name}_file") and super().is_unchanged(form, name, saved)


class TextOrJson(Codec):
    def __init__(self, json_starts_with: str) -> None:
        self._start = json_starts_with

    def fill(self, name: str, value: Any) -> Values:
        is_json = isinstance(value, dict | list)
        return {name: json.dumps(value, ensure_ascii=False) if is_json else value}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        if (text := form.text(name).strip()).startswith(self._start):
            with suppress(ValueError):
                return parse_json(text)
        return text or None


class Secret(Codec):
    """It is never shown, so a blank field keeps what is stored. Its spaces count."""

    def read(self, form: Form, name: str, saved: Any) -> Any:
        return form.text(name) or (None if form.checked(f"forget-{name}") else saved)

    def is_unchanged(self, form: Form, name: str, saved: Any) -> bool:
        return False


class NamedSecrets(Secret):
    """The stored ones that are still ticked, and new ones from lines of NAME=secret."""

    def fill(self, name: str, value: Any) -> Values:
        return {f"keep-{name}": list(value)}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        return dict.fromkeys(form.chosen(f"keep-{name}"), MASK) | self.typed(form, name)

    def typed(self, form: Form, name: str) -> dict[str, str]:
        lines = [line.partition("=") for line in form.text(name).split("\n")]
        for number, (start, equals, _) in enumerate(lines, 1):
            if start.strip() and not equals:
                raise Invalid(name, f"Line {number} has no = between the name and the secret.")
        return {key.strip(): _unquoted(secret.strip()) for key, equals, secret in lines if equals}


def _unquoted(text: str) -> str:
    """As in a .env file. Nothing else is syntax, since a secret may hold any character."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


class FutureMoment(Codec):
    """It is typed in the reader's zone: see `ui.moment`."""

    def fill(self, name: str, value: Any) -> Values:
        moment = datetime.fromisoformat(value)
        with suppress(OverflowError):  # Within hours of the calendar's end.
            moment = moment.astimezone(readers_zone())
        return {name: moment.replace(tzinfo=None).isoformat(timespec="minutes")}

    def read(self, form: Form, name: str, saved: Any = None) -> Any:
        if not (text := form.text(name).strip()):
            return None
        try:
            typed = datetime.fromisoformat(text)
            zone = typed.tzinfo or _zone_named(form.text(f"zone-{name}"))
            moment = typed.replace(tzinfo=zone).astimezone(UTC)
        except (ValueError, OverflowError):
            raise Invalid(name, "Give a date and a time, such as 2030-01-31 22:00.") from None
        if moment <= now():
            raise Invalid(name, "This time has passed. Give a later one, or none.")
        return moment.isoformat()


NAMES = Lines("[\n,]")


class Fields:
    """Some of a schema's fields. One that was not edited gives back exactly what was saved."""

    def __init__(self, schema: type[BaseModel], names: Iterable[str] = (), **own: Codec) -> None:
        self._schema, self._own = schema, own
        self.names = [*names, *own]

    def fill(self, body: Mapping[str, Any], prefix: str = "") -> Values:
        values: Values = {f"{prefix}saved": dict(body)}
        for name, (codec, default) in self._codecs.items():
            if (value := body.get(name, default or None)) is not None and (
                value or value != default
            ):
                values |= codec.fill(prefix + name, value)
        return values

    def read(self, form: Form, prefix: str = "", only: Iterable[str] | None = None) -> Values:
        saved, body = form.saved(prefix), {}
        for name in self.names if only is None else (e for e in self.names if e in only):
            (codec, default), field = self._codecs[name], prefix + name
            before = (saved or {}).get(name, default or None)
            shown = None if not before and before == default else before
            if saved is not None and codec.is_unchanged(form, field, shown):
                value = saved.get(name)
            elif (value := codec.read(form, field, before)) == default or (
                default is not None and value == str(default)
            ):
                continue
            if value is not None:
                body[name] = value
        return body

    @cached_property
    def _codecs(self) -> dict[str, tuple[Codec, Any]]:
        """With each one's default."""
        fields = shapes.fields_of(self._schema)
        return {
            name: (
                self._own.get(name) or _codec_for(fields[name]),
                None if fields[name].is_required() else fields[name].default,
            )
            for name in self.names
        }


def readers_zone() -> tzinfo:
    return _zone_named(request.cookies.get("playdeck_zone", ""))


def _codec_for(field: FieldInfo) -> Codec:
    marks = [*field.metadata, *shapes.marks_in(field.annotation)]
    types = {get_origin(each) or each for each in shapes.branches_of(field.annotation)}
    if Typed.SECRET in marks:
        return NamedSecrets() if dict in types else Secret()
    for mark, codec in ((Typed.FILE, FileText()), (Typed.NAMES, NAMES), (Typed.LINES, Lines())):
        if mark in marks:
            return codec
    if bool in types:
        return YesNoOrBlank() if field.default is None else Checkbox()
    if list in types and dict not in types:
        return Words() if str in types else Ticks()
    if datetime in types:
        return FutureMoment()
    return Data() if dict in types else Codec()


def _zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC
