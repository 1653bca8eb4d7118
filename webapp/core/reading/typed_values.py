"""Finding values that Ansible reads as something other than was typed, such as 1.10 as 1.1."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import yaml

from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.core.problems import Invalid
from webapp.core.reading.documents import compose_yaml
from webapp.core.storage.off_loop import grows_with_input

_MOST = 3
_LONGEST = 100
_NUMBERS = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")
_BOOLEAN = "tag:yaml.org,2002:bool"
_NAMED_LIKE_A_SECRET = re.compile(r"pass(word|wd|phrase|$)|secret|token|(^|_)(key|pin|pw)$", re.I)
_MEANT_AS_OCTAL = re.compile(r"(^|_)(mode|umask)$")
_INI_CUT_SHORT = re.compile(r"""(?:[^#"'\\]|\\.|"(?:[^"\\]|\\.)*+"|'[^']*+')*+(?<=\S)#""")
_LIKE_TEXT = re.compile(r"[ \t]+#[^\s#]")
_YAML_LINE_END = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_INI_NUMBER = re.compile(r"""(?<!\S)(\w+)[ \t]*=[ \t]*(["']?)([-+.\d][\w.+-]*)\2(?!\S)""")


@grows_with_input
def yaml_warnings(text: str, is_secret: bool = False) -> list[str]:
    """Text that is not YAML has none. No warning repeats a secret, or what becomes of it."""
    try:
        document = compose_yaml(text, "")
    except Invalid:
        return []
    scalars = list(_scalars(document, "", is_secret))
    lines = _YAML_LINE_END.split(text)
    # An alias gives one value several names.
    secret = {id(node) for node, _, hidden in scalars if hidden}
    once = {id(node): (node, name) for node, name, _ in scalars}
    return _first_few(
        _about_comment(node, lines, key in secret) or _about(node, name, key in secret)
        for key, (node, name) in once.items()
    )


@grows_with_input
def ini_warnings(text: str) -> list[str]:
    """The same for an INI inventory, whose values Ansible reads as Python does."""
    return _first_few(_about_ini(text))


def _first_few(warnings: Iterable[str | None]) -> list[str]:
    found = list(islice(filter(None, warnings), _MOST + 1))
    return found if len(found) <= _MOST else [*found[:_MOST], "More values are read like that."]


def _scalars(node: Any, name: str, is_secret: bool) -> Iterator[tuple[Any, str, bool]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            own = key.value if isinstance(key, yaml.ScalarNode) else ""
            yield from _scalars(key, "", is_secret)
            is_switch = value.tag == _BOOLEAN and own not in PASSWORD_VARIABLES  # generate_ssh_key
            yield from _scalars(value, own, is_secret or (_is_secret(own) and not is_switch))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(item, name, is_secret)
    elif node:
        yield node, name, is_secret


def _is_secret(name: str) -> bool:
    return name in PASSWORD_VARIABLES or bool(_NAMED_LIKE_A_SECRET.search(name))


def _about_comment(node: yaml.ScalarNode, lines: list[str], is_secret: bool) -> str | None:
    """As in `channel: #ops`. After a value that is no secret, a comment is surely meant."""
    end = node.end_mark
    is_suspect = not node.style and (is_secret or not node.value) and end.line < len(lines)
    if is_suspect and _LIKE_TEXT.match(lines[end.line], end.column):
        return _cut_short(end.line + 1)
    return None


def _about(node: yaml.ScalarNode, name: str, is_secret: bool) -> str | None:
    typed, line = node.value, node.start_mark.line + 1
    if node.tag not in (*_NUMBERS, _BOOLEAN) or len(typed) > _LONGEST:
        return None
    try:
        value = yaml.constructor.SafeConstructor().construct_object(node)
    except (ValueError, LookupError):
        return None
    if isinstance(value, bool):
        # These are how playbooks say it. `NO` may well be Norway, and `on` a name.
        is_usual = typed.lower() in ("true", "false") or (name and typed != "NO" and not is_secret)
        if is_usual:
            return None
    elif str(value) == typed or (_MEANT_AS_OCTAL.search(name) and re.fullmatch("0[0-7]+", typed)):
        return None
    return _warning(line, typed, value, is_secret, "put it in quotes")


def _about_ini(text: str) -> Iterator[str]:
    in_variables = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            in_variables = ":vars]" in line
        if line.startswith(("#", ";")):
            continue
        if not in_variables and "=" in line and _INI_CUT_SHORT.match(line):
            yield _cut_short(number)
        for name, quote, typed in _INI_NUMBER.findall(line):
            # On a host's line, one pair of quotes is gone before the value is read.
            if (quote and in_variables) or len(typed) > _LONGEST:
                continue
            try:
                value = ast.literal_eval(typed)
            except (ValueError, SyntaxError):
                continue
            if isinstance(value, int | float) and str(value) != typed:
                how = "put it in quotes" if in_variables else "quote it twice, as in \"'1.10'\""
                yield _warning(number, typed, value, _is_secret(name), how)


def _cut_short(line: int) -> str:
    return f"On line {line}, `#` starts a comment. If it is part of a value, put that in quotes."


def _warning(line: int, typed: str, value: float, is_secret: bool, how: str) -> str:
    if is_secret:
        what = "a secret is not read as the text that was typed"
    elif isinstance(value, bool):
        what = f"`{typed}` is read as {str(value).lower()}"
    else:
        what = f"`{typed}` is read as the number {value}"
    return f"On line {line}, {what}. To keep it as typed, {how}."
