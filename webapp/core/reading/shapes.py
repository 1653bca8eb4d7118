"""What a schema expects at each place of a body, for work on one that may not be valid."""

import json
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

# A schema lists its inherited fields first, but a reader looks for these.
_LEADING = (
    *("name", "description", "environment", "template", "project"),
    *("playbook", "module", "args", "hosts", "path", "cron", "timezone"),
)


def takes_only_text(annotation: Any) -> bool:
    branches = _branches(annotation)
    return str in branches and not any(each in (int, float, bool, Any) for each in branches)


def of_item(annotation: Any) -> Any:
    lists = (each for each in _branches(annotation) if get_origin(each) is list)
    return next((get_args(each)[0] for each in lists), Any)


def of_value(annotation: Any, key: str) -> Any:
    if field := _fields(annotation).get(key):
        return field.annotation
    mappings = (each for each in _branches(annotation) if get_origin(each) is dict)
    return next((get_args(each)[1] for each in mappings), Any)


def without_defaults(annotation: Any, value: Any) -> Any:
    """With a schema's fields in a fixed order. The keys of users' own data keep theirs."""
    if annotation is Any or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        item = of_item(annotation)
        return [without_defaults(item, each) for each in value]
    fields = _fields(annotation)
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


def _fields(annotation: Any) -> dict[str, FieldInfo]:
    for each in _branches(annotation):
        if isinstance(each, type) and issubclass(each, BaseModel):
            return _fields_by_alias(each)
    return {}


@cache
def _fields_by_alias(schema: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in schema.model_fields.items()}


def _branches(annotation: Any) -> list[Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _branches(parts[0])
    if origin in (Union, UnionType):
        return [each for part in parts for each in _branches(part)]
    return [annotation]
