"""A file of variables for `-e @FILE`. Its values are never templated."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import yaml

from playdeck.formats.text import tidy
from playdeck.formats.vaulted import KEY_OF_TAG, UNSAFE_KEY, VAULT_KEY, is_marked, is_vaulted
from playdeck.formats.yaml_text import dump_yaml

_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")


class _Unsafe(str):
    """Text that the file itself marks as no template."""


def read(text: str, source: str, as_json: bool) -> dict[str, Any] | str:
    """The variables as JSON values, or as a file's text if JSON would change them."""
    if is_vaulted(text):
        return text
    variables = _parse(tidy(text), source)
    if not isinstance(variables, dict | None):
        raise click.UsageError(f"{source} must map names to values.")
    try:
        leaves = list(_leaves(variables := {str(k): v for k, v in (variables or {}).items()}))
    except RecursionError:
        raise click.UsageError(f"{source} has an alias that refers to itself.") from None
    if any(type(each) is str and _TEMPLATE.search(each) for each in leaves):
        note = "has {{ … }}, which -e passes on as text. To have it templated, use --vars-file."
        click.echo(f"{source} {note}", err=True)
    if as_json or all(map(_fits_json, leaves)):
        return dict(_as_json(variables))
    return as_text(variables)


def as_text(variables: dict[str, Any]) -> str:
    return dump_yaml(_each_text(variables, lambda text: {UNSAFE_KEY: str(text)}))


def _parse(text: str, source: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        # The error's own text quotes the line, which may hold a secret.
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f", line {mark.line + 1}," if mark else ""
        raise click.UsageError(
            f"{source}{where} is neither JSON nor YAML: {cause or error}."
        ) from None


def _leaves(value: Any) -> Any:
    """Every plain value. A key that is not text comes in a tuple, which JSON has no form for."""
    if isinstance(value, dict) and not is_marked(value):
        yield from ((key,) for key in value if not isinstance(key, str))
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _leaves(each)
    else:
        yield value


def _fits_json(leaf: Any) -> bool:
    if isinstance(leaf, float):
        return math.isfinite(leaf)
    return isinstance(leaf, str | int | dict | None)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_json(each) for each in value]
    return value if _fits_json(value) else str(value)


def _each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict) and not is_marked(value):
        return {key: _each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


class _Loader(yaml.SafeLoader):
    def construct_marked(self, node: Any) -> Any:
        if KEY_OF_TAG[node.tag] == VAULT_KEY:
            return {VAULT_KEY: self.construct_scalar(node)}
        if isinstance(node, yaml.ScalarNode):
            return _Unsafe(node.value)
        is_list = isinstance(node, yaml.SequenceNode)
        construct = self.construct_sequence if is_list else self.construct_mapping
        return _each_text(construct(node, deep=True), _Unsafe)

    def construct_time(self, node: Any) -> Any:
        try:
            return self.construct_yaml_timestamp(node)
        except ValueError as error:
            raise yaml.constructor.ConstructorError(
                None, None, str(error), node.start_mark
            ) from None


for _tag in KEY_OF_TAG:
    _Loader.add_constructor(_tag, _Loader.construct_marked)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_time)
