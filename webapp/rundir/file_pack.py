"""A run's kept files as one file of JSON lines, which a node can send as it sends events.

Each kept file is its parts and then its entry, so an entry is always that of a whole file.
"""

import base64
import json
import zlib
from typing import NamedTuple

PART_BYTES = 256 << 10


class Part(NamedTuple):
    number: int
    """That of its file."""
    compressed: bytes


class Entry(NamedTuple):
    number: int
    path: str
    size: int
    withheld: str | None = None
    """Why only editors may download it."""


class LeftOut(NamedTuple):
    notes: list[str]


def part_line(number: int, content: bytes) -> bytes:
    compressed = base64.b64encode(zlib.compress(content, 1)).decode()
    return _line("part", number, compressed)


def entry_line(entry: Entry) -> bytes:
    return _line("entry", *entry)


def left_out_line(notes: list[str]) -> bytes:
    return _line("left out", notes)


def read_line(line: bytes) -> Part | Entry | LeftOut:
    kind, *fields = json.loads(line)
    if kind == "part":
        return Part(fields[0], base64.b64decode(fields[1]))
    return Entry(*fields) if kind == "entry" else LeftOut(*fields)


def _line(*fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"
