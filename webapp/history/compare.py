"""What differs between two runs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from webapp.core.reading.fields import join
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import off_loop
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterKey, Page, next_page
from webapp.history.stable_results import steady
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import ResultStatus, Status
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import unified
from webapp.runs.models import Result, Run
from webapp.runs.results import PAGE_BYTES, ResultOut
from webapp.runs.steps import refuse_pipeline

_QUICK_BYTES = 20_000
_FAILURES = (ResultStatus.FAILED, ResultStatus.UNREACHABLE)


class _Stored(NamedTuple):
    seq: int
    status: ResultStatus


class DifferenceOut(Out):
    host: str
    task: str
    before: ResultOut | None
    after: ResultOut | None
    diff: str | None = Field(description="Of the two return values, if there are two.")


class RequestChangeOut(Out):
    field: str
    before: Any
    after: Any


class SideOut(Out):
    id: int
    name: str
    status: Status
    commit: str | None


class ComparisonOut(Page[DifferenceOut]):
    before: SideOut
    after: SideOut
    request: list[RequestChangeOut]


def compare(before: Run, after: Run, page: AfterKey) -> ComparisonOut:
    refuse_pipeline(after)
    refuse_pipeline(before)
    old, new = _results(before), _results(after)
    keys = [*new, *(key for key in old if key not in new)]
    keys.sort(key=lambda key: _rank(old.get(key), new.get(key)))
    old_reader, new_reader = LineReader(before.id), LineReader(after.id)
    items: list[DifferenceOut] = []
    size = 0
    more = None
    for position in range(page.after, len(keys)):
        key = keys[position]
        old_line = old_reader.line(old[key].seq) if key in old else b""
        new_line = new_reader.line(new[key].seq) if key in new else b""
        length = len(old_line) + len(new_line)
        if length < _QUICK_BYTES:
            sides = _differing(old_line, new_line)
        else:
            sides = off_loop(_differing, old_line, new_line)
        if sides is None:
            continue
        if len(items) == page.per_page or size > PAGE_BYTES:
            more = next_page(after=position)
            break
        size += length
        was, now = sides
        diff = was and now and unified(was["shown"], now["shown"], "before", "after")
        fields = {"host": key[0], "task": key[1], "before": was, "after": now, "diff": diff or None}
        items.append(DifferenceOut.model_validate(fields))
    return ComparisonOut(
        items=items,
        next=more,
        before=SideOut.model_validate(before),
        after=SideOut.model_validate(after),
        request=list(_request_changes(_given_to(before), _given_to(after))),
    )


def _given_to(run: Run) -> dict[str, Any]:
    answers = defaultdict(list)
    for each in run.answers:
        answers[" ".join(each["question"].split())].append(each["answer"])
    return run.request | {"prompts": {k: v if v[1:] else v[0] for k, v in answers.items()}}


def _rank(was: _Stored | None, now: _Stored | None) -> int:
    """Failures come first, and what only one of the runs has comes last."""
    if now and now.status in _FAILURES:
        return 0
    if was and was.status in _FAILURES:
        return 1
    if not (was and now):
        return 5
    if was.status == now.status:
        return 4
    return 2 if now.status in (ResultStatus.RESCUED, ResultStatus.IGNORED) else 3


def _results(run: Run) -> dict[tuple[str, str, int], _Stored]:
    """Each result, by its host, its task and which of that name it is on the host."""
    mine = sa.select(Result.host, Result.task, Result.seq, Result.status).filter_by(run_id=run.id)
    times: Counter[tuple[str, str]] = Counter()
    numbers = {}
    for host, task, seq, status in db.session.execute(mine.order_by(Result.seq)):
        times[host, task] += 1
        numbers[host, task, times[host, task]] = _Stored(seq, status)
    return numbers


def _differing(old_line: bytes, new_line: bytes) -> tuple[Event | None, Event | None] | None:
    was, now = (json.loads(line) if line else None for line in (old_line, new_line))
    if was is None or now is None:
        return was, now
    same_status = was["status"] == now["status"]
    if same_status and was["result"] == now["result"]:
        return None
    ran_at = [datetime.fromisoformat(each["time"]).timestamp() for each in (was, now)]
    old, new = (steady(each["result"], *ran_at) for each in (was, now))
    if same_status and old == new:
        return None
    return was | {"shown": "\n".join(outline(old))}, now | {"shown": "\n".join(outline(new))}


def outline(value: Any, path: str = "") -> Iterator[str]:
    """A JSON value with a line for each field and each line of text, which suits a diff."""
    if isinstance(value, dict | list) and value:
        fields = sorted(value.items()) if isinstance(value, dict) else enumerate(value)
        for key, each in fields:
            yield from outline(each, join(path, key))
    elif isinstance(value, str) and "\n" in value:
        yield from (f"{path}: {line}" if path else line for line in value.split("\n"))
    else:
        text = json.dumps(value, ensure_ascii=False)
        yield f"{path}: {text}" if path else text


def _request_changes(old: Any, new: Any, path: str = "") -> Iterator[RequestChangeOut]:
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        old, new = old or {}, new or {}
        for key in sorted(old.keys() | new.keys()):
            yield from _request_changes(old.get(key), new.get(key), join(path, key))
    elif old != new:
        yield RequestChangeOut(field=path, before=old, after=new)
