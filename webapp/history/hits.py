"""Finding a query's text in one run's events, with a snippet of what is around it."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import sqlalchemy as sa
from flask import request

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import off_loop
from webapp.history.passages import PASSAGE_CHARACTERS, events_between, passages_by_origin, plain
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result
from webapp.runs.show import HitOut

_CHARACTERS_BEFORE = 60
_CHARACTERS_AFTER = 100
_MOST_FAILURES = 20
_FAILURES = (ResultStatus.FAILED, ResultStatus.UNREACHABLE)


class Weight(IntEnum):
    """How much a place says about where a text came from."""

    RUN_NAME = auto()
    HEADER = auto()
    INPUT = auto()
    INPUT_OF_FAILURE = auto()
    LOG = auto()
    OUTPUT = auto()


class Match(NamedTuple):
    weight: Weight
    event: Event
    snippet: tuple[str, int, int]


def match_in_name(name: str, needle: str) -> Match | None:
    """`needle` is a folded query."""
    found = _snippet(name, needle)
    return Match(Weight.RUN_NAME, {"type": None}, found) if found else None


def matches_between(run_id: int, first_seq: int, last_seq: int, needle: str) -> Iterator[Match]:
    events = events_between(run_id, first_seq, last_seq, needle)
    return filter(None, (_match(event, needle) for event in events))


def matches_in_failures(run_id: int, after: int, needle: str) -> Iterator[Match]:
    failed = sa.select(Result.seq).where(
        Result.run_id == run_id, Result.seq > after, Result.status.in_(_FAILURES)
    )
    numbers = db.session.scalars(failed.order_by(Result.seq).limit(_MOST_FAILURES)).all()
    reader = LineReader(run_id)
    return filter(None, (_match(json.loads(reader.line(seq)), needle) for seq in numbers))


def is_failure(event: Event) -> bool:
    return "host" in event and event.get("status") in _FAILURES


def _match(event: Event, needle: str) -> Match | None:
    for is_output, passage in passages_by_origin(event):
        is_long = len(passage) >= PASSAGE_CHARACTERS
        if found := off_loop(_snippet, passage, needle) if is_long else _snippet(passage, needle):
            return Match(Weight.OUTPUT if is_output else _weight(event), event, found)
    return None


def _weight(event: Event) -> Weight:
    if "host" in event:
        return Weight.INPUT_OF_FAILURE if is_failure(event) else Weight.INPUT
    is_printed = event["type"] in (EventType.OUTPUT, EventType.END)
    return Weight.LOG if is_printed else Weight.HEADER


def _snippet(passage: str, needle: str) -> tuple[str, int, int] | None:
    if len(passage) * 3 < len(needle):  # Folding makes three characters of one at most.
        return None
    text = plain(passage)
    folded = text.casefold()
    if (start := folded.find(needle)) < 0:
        return None
    end = start + len(needle)
    if len(folded) != len(text):  # As when ß has become ss.
        start, end = (
            bisect_left(range(len(text)), at, key=lambda size: len(text[:size].casefold()))
            for at in (start, end)
        )
    left, right = max(0, start - _CHARACTERS_BEFORE), end + _CHARACTERS_AFTER
    before = ("…" if left else "") + text[left:start]
    snippet = before + text[start:right] + ("…" if right < len(text) else "")
    return snippet, len(before), len(before) + end - start


def show_hit(run_id: int, match: Match, of_host: str | None = None) -> HitOut:
    """Its link opens the result, or else the log at that place."""
    event, (snippet, start, end) = match.event, match.snippet
    seq, host = _result_of(run_id, event, of_host)
    link = f"{request.script_root if request else ''}/runs/{run_id}"
    if event["type"] is not None:
        link += f"#result-{seq}" if seq else f"#event-{event['seq']}"
    task = event.get("task")
    return HitOut(seq=seq, host=host, task=task, snippet=snippet, start=start, end=end, link=link)


def _result_of(run_id: int, event: Event, of_host: str | None) -> tuple[int | None, str | None]:
    """A task's start, a loop's item and a retry all belong to the result that follows them."""
    host = event.get("host")
    if event["type"] == EventType.RESULT:
        return event["seq"], host
    if "task" not in event:
        return None, host
    following = sa.select(Result.seq, Result.host).where(
        Result.run_id == run_id, Result.seq > event["seq"], Result.task == event["task"]
    )
    if host or of_host:
        following = following.where(Result.host.concat("") == (host or of_host))
    row = db.session.execute(following.order_by(Result.seq).limit(1)).first()
    return (row.seq, row.host) if row else (None, host)
