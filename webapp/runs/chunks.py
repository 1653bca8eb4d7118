"""A run's events in the database: the lines of its event file, byte for byte, in chunks."""

import json
import zlib
from bisect import bisect_right, insort
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import sqlalchemy as sa
from flask import Flask

from webapp.core.problems import NotFound
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import off_loop
from webapp.runs.models import EventChunk

_CHUNK_BYTES = 128 << 10
_QUICK_LEVEL = 3
_QUICK_BYTES = 64 << 10
_CACHE_BYTES = 32 << 20


class Chunk(NamedTuple):
    first_seq: int
    lines: list[bytes]

    @property
    def last_seq(self) -> int:
        return self.first_seq + len(self.lines) - 1


def store_lines(run_id: int, first_seq: int, lines: list[bytes]) -> None:
    rows = []
    for part in _parts(lines):
        last_seq = first_seq + len(part) - 1
        data = zlib.compress(b"\n".join(part), _QUICK_LEVEL)
        rows.append({"run_id": run_id, "first_seq": first_seq, "last_seq": last_seq, "data": data})
        first_seq = last_seq + 1
    db.session.execute(sa.insert(EventChunk), rows)


def chunk_holding(run_id: int, seq: int) -> Chunk | None:
    mine = sa.select(EventChunk.first_seq, EventChunk.data).where(EventChunk.run_id == run_id)
    first = mine.where(EventChunk.last_seq >= seq).order_by(EventChunk.last_seq).limit(1)
    if (row := db.session.execute(first).first()) is None:
        return None
    is_small = len(row.data) < _QUICK_BYTES
    data = zlib.decompress(row.data) if is_small else off_loop(zlib.decompress, row.data)
    return Chunk(row.first_seq, data.split(b"\n"))


def lines_after(run_id: int, seq: int) -> list[bytes]:
    """The stored events that follow number `seq`, up to the end of one chunk."""
    chunk = chunk_holding(run_id, seq + 1)
    return chunk.lines[seq + 1 - chunk.first_seq :] if chunk else []


def events_with(run_id: int, *parts: bytes) -> Iterator[dict[str, Any]]:
    """The stored events in whose line one of these stands."""
    after = 0
    while lines := lines_after(run_id, after):
        after += len(lines)
        yield from (json.loads(line) for line in lines if any(each in line for each in parts))


class LineReader:
    """Reads a run's events by number, in any order, with a bounded cache of chunks.

    Given `app`, it works outside of a request and holds no connection between reads.
    """

    def __init__(self, run_id: int, app: Flask | None = None) -> None:
        self._run_id = run_id
        self._context = app.app_context if app else nullcontext
        self._chunks: OrderedDict[int, Chunk] = OrderedDict()
        self._starts: list[int] = []
        self._bytes = 0

    def line(self, seq: int) -> bytes:
        position = bisect_right(self._starts, seq)
        chunk = self._chunks[self._starts[position - 1]] if position else None
        if chunk is None or chunk.last_seq < seq:
            chunk = self._load(seq)
        self._chunks.move_to_end(chunk.first_seq)
        return chunk.lines[seq - chunk.first_seq]

    def _load(self, seq: int) -> Chunk:
        with self._context():
            chunk = chunk_holding(self._run_id, seq)
        if chunk is None:
            raise NotFound(f"Run {self._run_id} has no event {seq}.")
        self._bytes += sum(map(len, chunk.lines))
        while self._chunks and self._bytes > _CACHE_BYTES:
            start, dropped = self._chunks.popitem(last=False)
            self._starts.remove(start)
            self._bytes -= sum(map(len, dropped.lines))
        self._chunks[chunk.first_seq] = chunk
        insort(self._starts, chunk.first_seq)
        return chunk


def _parts(lines: list[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    for line in lines:
        if part and size + len(line) > _CHUNK_BYTES:
            yield part
            part, size = [], 0
        part.append(line)
        size += len(line)
    yield part
