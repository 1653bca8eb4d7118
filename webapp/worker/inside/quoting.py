"""Keeping lines that may hold a secret out of Ansible's errors.

A file that cannot be read has not told us its secrets, so masking cannot hide them. An error still
names the file and the line.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from webapp.common.masking import MASK
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, assign

_NOT_SHOWN = "(not shown, since it may hold a secret)"
_FROM_AN_INVENTORY = re.compile(
    r"(?:(?<=got:)|(?<=host definition)|(?<=Invalid host pattern)|(?<=Invalid section entry:)"
    r"|(?<=has unknown type:)|(?<=Unable to add group)|(?<=Invalid data from file)).*",
    re.DOTALL,
)
# An unquoted password that starts with ! or * is read as a tag or an alias.
_FROM_YAML = re.compile(
    r"((?:for the tag|undefined alias|undefined tag handle|with base \d+:|to float:) )"
    r"""(['"]).*\2"""
)
# Not `password: expired`, which is as likely to be a sentence.
_SECRET_SETTING = re.compile(
    r"""((?:pass|pwd|secret|token|_key|apikey)\w*(?:=|['"]: ))"""
    r"""(?:'[^'\n]*'|"[^"\n]*"|['"][^\n\x1b]*|[^\s'"\x1b]+)""",
    re.IGNORECASE,
)
_SECRET_SOUNDING = re.compile(r"(?i)pass|pwd|secret|token|key|auth|credential|://[^/\s]*@")
_NUMBERED_LINE = re.compile(r"( *\d+) (.*)")
_STARTS_A_SETTING = re.compile(r"\s*(- |[\w.-]+:(\s|$)|#|$)")
_COMPLAINTS = ("[WARNING]", "[ERROR]", "ERROR!")
_CUT_SHORT = "..."
_LOOKED_AT = 1 << 20
_STARTS_AS_A_LIST = re.compile(rb"(?:\s*+(?:#|---|%).*)*+\s*-")
_ONLY_IN_PLAYS_AND_TASKS = re.compile(
    rb"(?m)^[ -]+(ansible\.builtin\.\w+|import_playbook|gather_facts|(pre_|post_)?tasks|register):"
)
_FOLDERS_OF_VARIABLES = {"vars", "defaults", "group_vars", "host_vars"}
_FOLDERS_OF_TASKS = {"tasks", "handlers"}


def install() -> None:
    @around(Change.WARNINGS_AND_ERRORS)
    def show(original: Any, display: Any, msg: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(msg, str) and msg.lstrip().startswith(_COMPLAINTS):
            msg = without_secrets(msg)
        return original(display, msg, *arguments, **keywords)

    @around(Change.SOURCE_EXCERPTS)
    def as_text(original: Any, context: Any) -> str:
        whole = str(original(context))
        heading, _, excerpt = whole.partition("\n\n")
        path = getattr(context.origin, "path", None)
        if not excerpt or excerpt.startswith("(source not shown"):
            return whole
        if not path:
            return heading if _SECRET_SOUNDING.search(excerpt) else f"{heading}\n\n{excerpt}"
        if not _is_plays_or_tasks(path):
            return heading
        return "\n".join([heading, "", *_harmless(excerpt.split("\n"))])

    @around(Change.OFFENDING_LINES)
    def offending_lines(original: Any, error: Any, path: str, number: int) -> tuple[str, str]:
        if not _is_plays_or_tasks(path):
            return "", ""
        line, before = original(error, path, number)
        before, line = (
            each[2:] for each in _harmless([f"1 {before.rstrip()}", f"2 {line.rstrip()}"])
        )
        return line, before

    assign(Change.NO_WRAPPING, SimpleNamespace(wrap=lambda text, *_, **__: [text]))


def without_secrets(message: str) -> str:
    return _SECRET_SETTING.sub(rf"\1{MASK}", _FROM_YAML.sub(rf"\1{_NOT_SHOWN}", message))


def without_inventory_text(message: str) -> str:
    return _FROM_AN_INVENTORY.sub(f" {_NOT_SHOWN}", without_secrets(message))


def _is_plays_or_tasks(path: str) -> bool:
    """In an inventory or a file of variables any line may hold a secret, even if it is a list."""
    folders = set(Path(path).parts[-3:-1])
    with suppress(OSError), open(path, "rb") as file:
        text = file.read(_LOOKED_AT)
        if not _STARTS_AS_A_LIST.match(text):
            return False
        if (
            path in sys.argv[1:]
        ):  # Ansible's only argument that is a plain path, beside inventories.
            return sys.argv[sys.argv.index(path) - 1] != "-i"
        if folders & _FOLDERS_OF_VARIABLES:
            return False
        return bool(folders & _FOLDERS_OF_TASKS or _ONLY_IN_PLAYS_AND_TASKS.search(text))
    return False


def _harmless(lines: list[str]) -> Iterator[str]:
    follows_secret = False
    for line in lines:
        if found := _NUMBERED_LINE.fullmatch(line):
            # A value may go on over several lines, and one that is cut short would not be masked.
            follows_secret |= bool(_SECRET_SOUNDING.search(found[2]))
            if follows_secret or not _STARTS_A_SETTING.match(found[2]) or line.endswith(_CUT_SHORT):
                line = f"{found[1]} {_NOT_SHOWN}"
        yield line
