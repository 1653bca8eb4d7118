"""The event file: one JSON object a line, numbered from 1 with no gaps.

A line always starts with `seq` and `type`, so readers can frame it without parsing it.
"""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from webapp.rundir.vocabulary import EventType, Reason, Status

Event = dict[str, Any]

READ_BYTES = 256 << 10

_HEAD = re.compile(rb'\{"seq": (\d+), "type": "([a-z_]+)"')
_SURROGATE = re.compile("[\ud800-\udfff]")
# JSON allows these raw, but some clients split a stream at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


class Head(NamedTuple):
    seq: int
    type: str


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode(seq: int, event: Event) -> bytes:
    """Return an event's line, without the newline."""
    numbered = {"seq": seq, "type": event["type"], "time": timestamp(), "text": ""} | event
    line = json.dumps(numbered, ensure_ascii=False)
    if not line.isascii():
        line = _SURROGATE.sub("\ufffd", line)
        line = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
    return line.encode()


def head(line: bytes) -> Head | None:
    found = _HEAD.match(line)
    return Head(int(found[1]), found[2].decode()) if found else None


def damaged(seq: int) -> bytes:
    """The stand-in for a line that cannot be read, which keeps the numbering whole."""
    text = f"[playdeck: event {seq} was damaged on disk]\n"
    return encode(seq, {"type": EventType.OUTPUT, "text": text, "truncated": True})


def end_event(
    status: Status, reason: Reason | None = None, message: str | None = None, rc: int | None = None
) -> Event:
    outcome = {"status": status, "reason": reason, "message": message, "rc": rc}
    no_outputs: Event = {"outputs": {}, "host_outputs": {}, "outputs_left_out": []}
    return {"type": EventType.END, **outcome, **no_outputs}


def read_lines(descriptor: int, offset: int, size: int = READ_BYTES) -> list[bytes]:
    """Return whole lines from `offset`: about `size` bytes of them, or one longer line.

    A last line with no newline is being written or was torn, and is left out.
    """
    while True:
        data = os.pread(descriptor, size, offset)
        if b"\n" in data or len(data) < size:
            return data.split(b"\n")[:-1]
        size *= 4


def span(lines: list[bytes]) -> int:
    """The bytes that these lines take in the file."""
    return sum(map(len, lines)) + len(lines)


class EventWriter:
    """The one writer of an event file. It cuts off what the last writer left torn."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self.seq = 0
        self.size = 0
        self.ended = False
        while lines := read_lines(self._descriptor, self.size):
            self.seq += len(lines)
            self.size += span(lines)
            self.ended = head(lines[-1]) == (self.seq, EventType.END)
        os.ftruncate(self._descriptor, self.size)

    def append(self, event: Event) -> int:
        """Write an event and return its number. After an OSError it can be called again."""
        self.append_line(encode(self.seq + 1, event))
        return self.seq

    def append_line(self, line: bytes) -> None:
        data = memoryview(line + b"\n")
        written = 0
        try:
            while written < len(data):
                written += os.pwrite(self._descriptor, data[written:], self.size + written)
        except OSError:
            os.ftruncate(self._descriptor, self.size)
            raise
        self.seq += 1
        self.size += written
        self.ended = head(line) == (self.seq, EventType.END)

    def close(self) -> None:
        os.close(self._descriptor)
