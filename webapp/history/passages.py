"""The text of a run that a search looks at, and the form in which it is compared."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.common.escapes import without_colours
from webapp.rundir.events import Event
from webapp.runs.chunks import lines_after

PASSAGE_CHARACTERS = 128_000
"""Longer text is handled in parts, so that no single step holds up the process."""

_LONGEST_QUERY = 1000
_OVERLAP = 4 * _LONGEST_QUERY
_FIELDS = ("result", "message", "task", "play", "host", "targeted_hosts", "text")
_SAME_IN_JSON = re.compile(r"[!#-\[\]-~]+")  # Printable ASCII without the quote and backslash.
_COLOUR_IN_JSON = re.compile(rb"\\u001b\[[0-9;]{0,40}m")


def plain(text: str) -> str:
    """Without colours, and with one space for any white space."""
    # SQLite would take a NUL for the end of the text.
    spaced = without_colours(text).replace("\0", " ")
    return " ".join(unicodedata.normalize("NFC", spaced).split())


SearchText = Annotated[str, Field(max_length=_LONGEST_QUERY), AfterValidator(plain)]


def fold(text: str) -> str:
    return plain(text).casefold()


def events_between(run_id: int, first_seq: int, last_seq: int, needle: str = "") -> Iterator[Event]:
    """Given a folded query, it leaves out events that plainly do not hold it."""
    words = [word.encode() for word in _SAME_IN_JSON.findall(needle)]
    seq = max(first_seq, 1) - 1
    while seq < last_seq and (lines := lines_after(run_id, seq)[: last_seq - seq]):
        seq += len(lines)
        yield from (json.loads(line) for line in lines if _may_hold(line, words))


def passages(event: Event) -> Iterator[str]:
    """The most telling come first, since the first that matches becomes the snippet."""
    for text in _texts([event.get(name) for name in _FIELDS]):
        for start in range(0, len(text), PASSAGE_CHARACTERS):
            yield text[start : start + PASSAGE_CHARACTERS + _OVERLAP]


def repeats_a_field(key: str, fields: dict[str, Any]) -> bool:
    """Ansible gives `stdout` again as `stdout_lines`."""
    return key in ("stdout_lines", "stderr_lines") and key.removesuffix("_lines") in fields


def _may_hold(line: bytes, words: list[bytes]) -> bool:
    if not words or not line.isascii() or len(line) > PASSAGE_CHARACTERS:
        return True
    lower = _COLOUR_IN_JSON.sub(b"", line).lower()
    return all(word in lower for word in words)


def _texts(value: Any) -> list[str]:
    found: list[str] = []
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict):
            # What came out goes before the command and arguments that went in.
            keys = sorted(each, key=lambda key: key in ("cmd", "invocation"))
            pending += [each[key] for key in reversed(keys) if not repeats_a_field(key, each)]
        elif isinstance(each, list):
            pending += reversed(each)
        elif each is not None and not isinstance(each, bool):
            found.append(str(each))
    return found
