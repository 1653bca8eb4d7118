"""Reading a request's body or query into a schema, whichever way it was sent."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from flask import request
from werkzeug.datastructures import FileStorage, MultiDict

from webapp.core.problems import Invalid, Unreadable
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import Schema, validate
from webapp.core.reading.text import read_text
from webapp.core.storage.off_loop import by_size

S = TypeVar("S", bound=Schema)

_FORM_FIELD = re.compile(rb"[^\s=]+=")
_FORM = "application/x-www-form-urlencoded"
_NOT_PART_OF_THE_REQUEST = ("csrf_token",)


def read_body(schema: type[S]) -> S:
    """Read JSON (also when `curl -d` labels it as a form), a form, or multipart."""
    data = request.get_data()
    if request.mimetype == "multipart/form-data":
        fields, files = request.form.items(multi=True), request.files
        return by_size(len(data), lambda: from_pairs(schema, [*fields, *_uploads(schema, files)]))
    is_called_a_form = request.mimetype == _FORM
    return by_size(len(data), lambda: _from_bytes(schema, data, is_called_a_form))


def _from_bytes(schema: type[S], data: bytes, is_called_a_form: bool) -> S:
    if not data.strip():
        return validate(schema, {})
    looks_like_json = data.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith((b"{", b"["))
    if is_called_a_form and not looks_like_json:
        return from_pairs(schema, _form_pairs(data))
    try:
        document = parse_json(read_text(data, ""))
    except (ValueError, Invalid) as error:
        raise Unreadable(f"The body is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise Unreadable("The body must be a JSON object.")
    return validate(schema, document)


def read_file() -> bytes:
    """The body, whatever its type is said to be, or else the one file of a multipart body."""
    if request.mimetype != "multipart/form-data":
        return request.get_data()
    uploads = [upload for _, upload in request.files.items(multi=True)]
    if len(uploads) != 1 or request.form.keys() - set(_NOT_PART_OF_THE_REQUEST):
        raise Unreadable(
            "Send one file and no other field, as with curl -F config=@FILE. "
            "Options go in the address, as ?dry_run=true."
        )
    return bytes(uploads[0].read())


def read_query(schema: type[S]) -> S:
    """On a page, a filter is trimmed, and a blank one is left out. A cursor stays as it is."""
    pairs = list(request.args.items(multi=True))
    if not request.path.startswith("/api/"):
        pairs = [(name, text if name == "after" else text.strip()) for name, text in pairs]
        pairs = [(name, text) for name, text in pairs if text]
    return from_pairs(schema, pairs)


def from_pairs(schema: type[S], pairs: Iterable[tuple[str, str | bytes]]) -> S:
    """Build a schema from form fields, in which an object or a list is JSON text."""
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        if name not in _NOT_PART_OF_THE_REQUEST:
            values.setdefault(name, []).append(value)
    types = _json_types(schema)
    given = {name: _typed(name, each, types.get(name)) for name, each in values.items()}
    for name, key in schema.mostly_text.items():
        if isinstance(given.get(name), dict) and key not in given[name]:
            given[name] = values[name][0]
    return validate(schema, given)


def uploaded_name(field: str) -> str | None:
    upload = request.files.get(field) if request.mimetype == "multipart/form-data" else None
    return upload.filename if upload else None


def _uploads(
    schema: type[Schema], files: MultiDict[str, FileStorage]
) -> Iterator[tuple[str, str | bytes]]:
    for name, upload in files.items(multi=True):
        if name in schema.binary_uploads:
            yield name, upload.read()
        elif upload.filename:  # A browser sends a file field that was left empty.
            yield schema.uploads.get(name, name), _as_value(read_text(upload.read(), name))


def _as_value(content: str) -> str:
    """A file of one line, such as a password's, ends in a line break that is no part of it."""
    line = content.removesuffix("\n").removesuffix("\r")
    return content if "\n" in line else line


def _form_pairs(data: bytes) -> list[tuple[str, str]]:
    # Latin-1 keeps the bytes, so that `--data-urlencode plays@file` is read like an upload.
    pairs = parse_qsl(data.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    if not all(_FORM_FIELD.match(part) for part in data.strip().split(b"&") if part):
        # The stray part is not repeated: it may be the rest of a password.
        raise Unreadable(
            "The body is neither JSON nor a form of name=value pairs. With curl, send a value "
            "that has & in it by --data-urlencode, and a file by -F playbook=@FILE."
        )
    names = (name.encode("latin-1").decode(errors="replace") for name, _ in pairs)
    return [
        (name, read_text(value.encode("latin-1"), name))
        for name, (_, value) in zip(names, pairs, strict=True)
    ]


def _typed(name: str, values: list[Any], types: frozenset[str] | None) -> Any:
    if types is None:
        return values[0]
    if len(values) > 1:
        if "array" not in types:
            raise Invalid(name, "This field was given more than once.")
        return values
    (text,) = values
    if isinstance(text, bytes):
        return text
    wanted = {"{": "object", "[": "array"}.get(text.lstrip()[:1])
    if wanted in types:
        try:
            return parse_json(text)
        except ValueError as error:
            if "string" not in types:
                raise Invalid(name, f"This is not valid JSON: {error}.") from None
    if types == {"object"}:
        raise Invalid(name, 'Give a JSON object, such as {"name": "value"}.')
    return values if types == {"array"} else text


@cache
def _json_types(schema: type[Schema]) -> dict[str, frozenset[str]]:
    document = schema.model_json_schema()

    def types_of(part: dict[str, Any]) -> set[str]:
        if "$ref" in part:
            return types_of(document["$defs"][part["$ref"].rpartition("/")[2]])
        branches = (types_of(each) for each in part.get("anyOf", []))
        return {part["type"]} if "type" in part else set().union(*branches)

    properties = document.get("properties", {})
    return {name: frozenset(types_of(part) - {"null"}) for name, part in properties.items()}
