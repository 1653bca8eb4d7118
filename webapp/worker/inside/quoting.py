"""Keeping lines that may hold a secret out of Ansible's errors.

A file that cannot be read has not told us its secrets, so masking cannot hide them. An error still
names the file and the line.
"""

import re
from contextlib import suppress
from typing import Any

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_NOT_SHOWN = "(not shown, since it may hold a secret)"
_FROM_AN_INVENTORY = re.compile(
    r"(?:(?<=got:)|(?<=host definition)|(?<=Invalid host pattern)|(?<=Invalid section entry:)"
    r"|(?<=has unknown type:)|(?<=Unable to add group)|(?<=Invalid data from file)).*",
    re.DOTALL,
)
# An unquoted password that starts with ! or * is read as a tag or an alias.
_FROM_YAML = re.compile(r"((?:for the tag|undefined alias|undefined tag handle) )(['\"]).*\2")
_SECRET_SOUNDING = re.compile(r"(?i)pass|pwd|secret|token|key|auth|credential|://[^/\s]*@")
_NUMBERED_LINE = re.compile(r"( *\d+) (.*)")
_CUT_SHORT = "..."


def install() -> None:
    @around(Change.SOURCE_EXCERPTS)
    def as_text(original: Any, context: Any) -> str:
        heading, _, excerpt = str(original(context)).partition("\n\n")
        path = getattr(context.origin, "path", None)
        if not excerpt or excerpt.startswith("(source not shown"):
            return str(original(context))
        if not path:
            return heading if _SECRET_SOUNDING.search(excerpt) else f"{heading}\n\n{excerpt}"
        if not _is_plays_or_tasks(path):
            return heading
        return "\n".join([heading, "", *map(_harmless, excerpt.split("\n"))])


def without_yaml_text(message: str) -> str:
    return _FROM_YAML.sub(rf"\1{_NOT_SHOWN}", message)


def without_inventory_text(message: str) -> str:
    return _FROM_AN_INVENTORY.sub(f" {_NOT_SHOWN}", without_yaml_text(message))


def _is_plays_or_tasks(path: str) -> bool:
    """Those are lists. In an inventory or a file of variables, any line may hold a secret."""
    with suppress(OSError), open(path, "rb") as file:
        for line in map(bytes.strip, file):
            if line and not line.startswith((b"#", b"---", b"%")):
                return line.startswith(b"-")
    return False


def _harmless(line: str) -> str:
    found = _NUMBERED_LINE.fullmatch(line)
    # A known secret that is cut short would not be masked.
    if found and (_SECRET_SOUNDING.search(found[2]) or line.endswith(_CUT_SHORT)):
        return f"{found[1]} {_NOT_SHOWN}"
    return line
