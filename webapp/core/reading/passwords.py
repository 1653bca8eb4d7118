"""Finding Ansible's own password variables, in JSON values and in the text of a file."""

import ast
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self

import yaml

from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.common.masking import MASK
from webapp.core.reading.documents import compose_yaml
from webapp.core.reading.fields import join
from webapp.core.reading.parse_cache import remembered
from webapp.core.reading.secrets import Change, Place

_REFERENCE = re.compile(r"\s*\{\{.*\}\}\s*", re.DOTALL)

_NAMES = "|".join(PASSWORD_VARIABLES)
_BARE_MASK = re.compile(rf"((?:{_NAMES}): +){re.escape(MASK)}")
_WORD = r"""(?:\{\{.*?\}\}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\\.|\S)+"""
_ASSIGNMENT = re.compile(
    rf"^[ \t]*(?P<alone>{_NAMES})[ \t]*=[ \t]*(?P<rest>\S(?:.*\S)?)"
    rf"|(?<!\w)(?P<inline>{_NAMES})=(?P<word>{_WORD})"
    r"|^\[(?P<section>[^\]\n]+)\]",
    re.MULTILINE,
)


# Not INI, but people type it there: `name: value`, and `name = value` after a host.
_MISTYPED = re.compile(
    rf"(?<!\w)(?P<name>{_NAMES})(?:[ \t]*:|[ \t]+=|=[ \t])[ \t]*(?P<rest>\S(?:.*\S)?)"
)


def is_reference(value: Any) -> bool:
    """A value that is all template points to a secret, and is not one."""
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


class ListItem(str):
    """A list's item in a place. It reads as its index, but is known by its name, or else by all
    that is not secret in it, so that no secret moves to another item when the list is edited."""

    _content: Any
    _secret_keys: Collection[str]

    @classmethod
    def of(
        cls, index: int, content: Any, secret_keys: Collection[str] = PASSWORD_VARIABLES
    ) -> Self:
        item = cls(index)
        item._content, item._secret_keys = content, secret_keys
        return item

    @cached_property
    def _identity(self) -> str:
        for key in ("name", "hosts") if isinstance(self._content, dict) else ():
            if key in self._content:
                return repr((key, self._content[key]))
        return repr(self._without_secrets(self._content))

    def _without_secrets(self, value: Any) -> Any:
        if isinstance(value, dict):
            return sorted(
                (key, None if key in self._secret_keys else self._without_secrets(each))
                for key, each in value.items()
            )
        if isinstance(value, list):
            return [self._without_secrets(each) for each in value]
        return _ASSIGNMENT.sub("", value) if isinstance(value, str) else value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ListItem) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)


def map_passwords(value: Any, change: Change, place: Place, templated: bool = True) -> Any:
    """Apply `change` to Ansible's password variables, at any depth of a JSON value."""
    if isinstance(value, list):
        return [
            map_passwords(each, change, (*place, ListItem.of(index, each)), templated)
            for index, each in enumerate(value)
        ]
    if isinstance(value, str) and templated:
        return map_passwords_in_text(value, change, place, is_yaml=False)
    if not isinstance(value, dict):
        return value
    mapped = {}
    for key, each in value.items():
        is_secret = each not in (None, "") and not (templated and is_reference(each))
        if key in PASSWORD_VARIABLES and is_secret:
            mapped[key] = change((*place, key), each)
        else:
            mapped[key] = map_passwords(each, change, (*place, key), templated)
    return mapped


class _Written(str):
    """A secret from a text, which remembers its quoting so that it can be put back exactly."""

    source: str

    @classmethod
    def of(cls, value: str, source: str) -> Self:
        written = cls(value)
        written.source = source
        return written


class _Span(NamedTuple):
    start: int
    end: int
    place: Place
    value: str
    masked: str


def map_passwords_in_text(
    text: str, change: Change, place: Place, is_yaml: bool, is_ini: bool = False
) -> str:
    """The same for a YAML or INI file, whose other bytes stay as they are."""
    if not any(name in text for name in PASSWORD_VARIABLES):
        return text
    if is_yaml and MASK in text:
        # Typed without its quotes, the mask would be a broken alias.
        text = _BARE_MASK.sub(rf'\1"{MASK}"', text)
    pieces, position = [], 0
    for span in _spans(text, join(*place), is_yaml, is_ini):
        if span.start >= position and span.value and not is_reference(span.value):
            secret = _Written.of(span.value, text[span.start : span.end])
            new = change((*place, *span.place), secret)
            pieces += [text[position : span.start], getattr(new, "source", span.masked)]
            position = span.end
    return "".join([*pieces, text[position:]])


@remembered
def _spans(text: str, field: str, is_yaml: bool, is_ini: bool) -> list[_Span]:
    """In order, with places that start at the text."""
    spans = set(_assignments(text, is_yaml))
    if is_ini:
        taken = {span.start for span in spans}
        spans.update(span for span in _mistyped(text) if span.start not in taken)
    if is_yaml:
        # An alias visits its node again; the first place stands for all.
        values = _yaml_values(compose_yaml(text, field), text, ())
        spans.update({span.start: span for span in reversed(list(values))}.values())
    return sorted(spans)


def _yaml_values(node: yaml.Node | None, text: str, place: Place) -> Iterator[_Span]:
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _yaml_values(item, text, (*place, ListItem.of(index, _outline(item))))
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            name = str(key.value)
            if name not in PASSWORD_VARIABLES or not isinstance(value, yaml.ScalarNode):
                yield from _yaml_values(value, text, (*place, name))
            elif value.tag not in ("!vault", "tag:yaml.org,2002:null"):
                start, end = value.start_mark.index, value.end_mark.index
                # An anchor stays, since its aliases need it; so does a block's last line break.
                anchor = re.match(r"&\S+\s+", text[start:end])
                end = start + len(text[start:end].rstrip())
                start += anchor.end() if anchor else 0
                yield _Span(start, end, (*place, name), value.value, f'"{MASK}"')


def _outline(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _outline(value) for key, value in node.value}
    return [*map(_outline, node.value)] if isinstance(node, yaml.SequenceNode) else node.value


def _by_line(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """No other thread can run during a search, so each one is kept short."""
    start = 0
    for line in text.split("\n"):
        yield from pattern.finditer(text, start, start + len(line))
        start += len(line) + 1


def _assignments(text: str, is_yaml: bool) -> Iterator[_Span]:
    section = ""
    for found in _by_line(_ASSIGNMENT, text):
        if found["section"]:
            section = found["section"]
        elif found["alone"]:
            where: Place = (section, found["alone"])
            yield _Span(*found.span("rest"), where, _python_literal(found["rest"]), MASK)
        else:
            start, end = found.span("word")
            if is_yaml and found["word"].count(quote := found["word"][-1]) % 2 and quote in "\"'":
                end -= 1  # It closes the YAML string that holds the assignment.
            value = text[start:end]
            with suppress(ValueError):
                value = " ".join(shlex.split(value))
            before = text[found.pos : found.start()]
            # In an inventory, a line's first word is its host. A task has no such name.
            line = before + text[end : found.endpos]
            owner = _ASSIGNMENT.sub("", line).split() if is_yaml else before.split()[:1]
            where = (section, *owner, found["inline"])
            yield _Span(start, end, where, _python_literal(value), MASK)


def _mistyped(text: str) -> Iterator[_Span]:
    for found in _by_line(_MISTYPED, text):
        yield _Span(*found.span("rest"), (found["name"],), found["rest"], MASK)


def _python_literal(value: str) -> str:
    """An INI inventory reads a quoted value as Python does."""
    if value[:1] in ("'", '"'):
        with suppress(ValueError, SyntaxError):
            return str(ast.literal_eval(value))
    return value
