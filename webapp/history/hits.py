"""Finding a query's text in one run's events, with a snippet of what is around it."""

from bisect import bisect_left
from collections.abc import Iterator

import sqlalchemy as sa
from flask import request

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import off_loop
from webapp.history.passages import PASSAGE_CHARACTERS, events_between, passages, plain
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType
from webapp.runs.models import Result
from webapp.runs.show import HitOut

_CHARACTERS_BEFORE = 60
_CHARACTERS_AFTER = 100


def hit_in_name(run_id: int, name: str, needle: str) -> HitOut | None:
    """`needle` is a folded query."""
    found = _snippet(name, needle)
    return _hit(run_id, {"type": None}, *found) if found else None


def hits_between(run_id: int, first_seq: int, last_seq: int, needle: str) -> Iterator[HitOut]:
    for event in events_between(run_id, first_seq, last_seq, needle):
        for passage in passages(event):
            is_long = len(passage) >= PASSAGE_CHARACTERS
            found = off_loop(_snippet, passage, needle) if is_long else _snippet(passage, needle)
            if found:
                yield _hit(run_id, event, *found)
                break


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


def _hit(run_id: int, event: Event, snippet: str, start: int, end: int) -> HitOut:
    seq, host = _result_of(run_id, event)
    root = request.script_root if request else ""
    link = f"{root}/runs/{run_id}" + (f"#result-{seq}" if seq else "")
    task = event.get("task")
    return HitOut(seq=seq, host=host, task=task, snippet=snippet, start=start, end=end, link=link)


def _result_of(run_id: int, event: Event) -> tuple[int | None, str | None]:
    """A task's start, a loop's item and a retry all belong to the result that follows them."""
    host = event.get("host")
    if event["type"] == EventType.RESULT:
        return event["seq"], host
    if "task" not in event:
        return None, host
    following = sa.select(Result.seq, Result.host).where(
        Result.run_id == run_id, Result.seq > event["seq"], Result.task == event["task"]
    )
    if host:
        following = following.where(Result.host.concat("") == host)
    row = db.session.execute(following.order_by(Result.seq).limit(1)).first()
    return (row.seq, row.host) if row else (None, host)
