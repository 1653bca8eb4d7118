"""The text of a run that a search looks at, and the form in which it is compared."""

import json
import re
import string
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from webapp.common.escapes import without_colours
from webapp.rundir.events import Event
from webapp.runs.chunks import lines_after

MARK = "\ue000" * 3
"""A word of a block whose dumps were left out. These characters mean nothing in any language."""

_PIECE = re.compile(r"[A-Za-z0-9+/]{60,}")  # Its lines have 60, 64 or 76 characters.
_SOUGHT_PIECE = re.compile(r"[a-z0-9+/]{16}")
_CASES = (string.ascii_lowercase.encode(), string.ascii_uppercase.encode())
# A key or a certificate is shorter, and is indexed like any text.
_SMALLEST_DUMP = 20_000
PASSAGE_CHARACTERS = 128_000
"""Longer text is handled in parts, so that no single step holds up the process."""

_LONGEST_QUERY = 1000
_OVERLAP = 4 * _LONGEST_QUERY
_OTHER_FIELDS = ("message", "task", "play", "host", "targeted_hosts", "text")
_INPUTS = ("cmd", "invocation", "item", "false_condition", "ansible_loop_var")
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
        events = (json.loads(line) for line in lines if _may_hold(line, words))
        # A step's text is found in its own run, by those who may see that.
        yield from (each for each in events if "step" not in each)


def passages(event: Event) -> Iterator[str]:
    for _, passage in passages_by_origin(event):
        yield passage


def passages_by_origin(event: Event) -> Iterator[tuple[bool, str]]:
    """Each with whether it came out of the task. Those come first, as the most telling."""
    inputs: list[Any] = []
    output = _texts(event.get("result"), set_aside=inputs)
    rest = _texts([inputs, *(event.get(name) for name in _OTHER_FIELDS)])
    for is_output, texts in ((True, output), (False, rest)):
        for text in texts:
            for start in range(0, len(text), PASSAGE_CHARACTERS):
                yield is_output, text[start : start + PASSAGE_CHARACTERS + _OVERLAP]


def repeats_a_field(key: str, fields: dict[str, Any]) -> bool:
    """Ansible gives `stdout` again as `stdout_lines`."""
    return key in ("stdout_lines", "stderr_lines") and key.removesuffix("_lines") in fields


def _may_hold(line: bytes, words: list[bytes]) -> bool:
    if not words or not line.isascii() or len(line) > PASSAGE_CHARACTERS:
        return True
    lower = _COLOUR_IN_JSON.sub(b"", line).lower()
    return all(word in lower for word in words)


def _texts(value: Any, set_aside: list[Any] | None = None) -> list[str]:
    """Given `set_aside`, the command and arguments that went into a task go there instead."""
    found: list[str] = []
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict):
            for key in reversed(each):
                if set_aside is not None and key in _INPUTS:
                    set_aside.append(each[key])
                elif not repeats_a_field(key, each):
                    pending.append(each[key])
        elif isinstance(each, list):
            pending += reversed(each)
        elif each is not None and not isinstance(each, bool):
            found.append(str(each))
    return found


def without_dumps(text: str) -> str:
    rest = _PIECE.sub(lambda found: " " if _is_base64(found[0]) else found[0], text)
    return text if len(text) - len(rest) < _SMALLEST_DUMP else f"{rest} {MARK}"


def may_be_in_a_dump(needle: str) -> bool:
    """For a folded query. A shorter piece would be there only by chance."""
    return bool(_SOUGHT_PIECE.search(needle))


def _is_base64(piece: str) -> bool:
    """A path or a checksum has few letters of one of the two cases."""
    return all(len(piece.encode().translate(None, case)) < 0.8 * len(piece) for case in _CASES)
