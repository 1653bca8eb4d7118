"""What a schema expects at each place of a body, for work on one that may not be valid."""

import json
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

# A schema lists its inherited fields first, but a reader looks for these.
_LEADING = (
    *("name", "title", "description", "environment", "template", "project"),
    *("playbook", "module", "args", "hosts", "path", "cron", "rrule", "timezone"),
)


def takes_only_text(annotation: Any) -> bool:
    branches = branches_of(annotation)
    return str in branches and not any(each in (int, float, bool, Any) for each in branches)


def of_item(annotation: Any) -> Any:
    lists = (each for each in branches_of(annotation) if get_origin(each) is list)
    return next((get_args(each)[0] for each in lists), Any)


def of_value(annotation: Any, key: str) -> Any:
    if field := fields_of(annotation).get(key):
        return field.annotation
    mappings = (each for each in branches_of(annotation) if get_origin(each) is dict)
    return next((get_args(each)[1] for each in mappings), Any)


def without_defaults(annotation: Any, value: Any) -> Any:
    """With a schema's fields in a fixed order. The keys of users' own data keep theirs."""
    if annotation is Any or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        item = of_item(annotation)
        return [without_defaults(item, each) for each in value]
    fields = fields_of(annotation)
    keys = dict.fromkeys([*(key for key in (*_LEADING, *fields) if key in fields), *value])
    return {
        key: without_defaults(of_value(annotation, key), value[key])
        for key in keys
        if key in value and not (key in fields and _is_default(fields[key], value[key]))
    }


def are_the_same(one: Any, other: Any) -> bool:
    """Unlike ==, this tells true from 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _is_default(field: FieldInfo, value: Any) -> bool:
    if value is None:
        return True
    return value == field.default and are_the_same(value, field.default)


def fields_of(annotation: Any) -> dict[str, FieldInfo]:
    for each in branches_of(annotation):
        if isinstance(each, type) and issubclass(each, BaseModel):
            return _fields_by_alias(each)
    return {}


@cache
def _fields_by_alias(schema: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in schema.model_fields.items()}


def marks_in(annotation: Any) -> list[Any]:
    """What `Annotated` says of it, at any depth."""
    parts = get_args(annotation)
    own = parts[1:] if get_origin(annotation) is Annotated else ()
    return [*own, *(mark for part in parts[: len(parts) - len(own)] for mark in marks_in(part))]


def branches_of(annotation: Any) -> list[Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return branches_of(parts[0])
    if origin in (Union, UnionType):
        return [each for part in parts for each in branches_of(part)]
    return [annotation]
