"""One host's results, across runs."""

import json
from collections.abc import Iterator
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.core.reading.fields import CommaSeparated
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Time
from webapp.core.web.paging import BeforeKey
from webapp.history.evidence import was_dry
from webapp.history.models import Interruption
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import diff_of
from webapp.runs.models import Result, Run
from webapp.runs.results import PAGE_BYTES, ResultOut

_OPEN_RUNS = 4
_MOST_INTERRUPTED = 1000


class HostResultFilter(BeforeKey):
    status: Annotated[list[ResultStatus], CommaSeparated] = []
    task: str | None = None


class HostResultOut(ResultOut):
    status: ResultStatus | Literal["interrupted"] = Field(  # type: ignore[assignment]
        description="`interrupted` if its run was stopped meanwhile. It may have done part."
    )
    id: int
    time: Time
    run_id: int
    run_name: str
    check: bool = Field(description="Whether this task ran in check mode, and so changed nothing.")
    run_check: bool = Field(description="Whether the run was a dry run.")
    diff: str | None


def host_results(name: str, wanted: HostResultFilter) -> tuple[list[HostResultOut], bool]:
    """Return a page of a host's results, newest first, and whether more follow."""
    query = (
        sa.select(Result.id, Result.seq, Result.run_id, Run.name, Run.is_check)
        .join(Run)
        .where(Result.host == name, Result.id < wanted.before)
    )
    if wanted.status:
        query = query.where(Result.status.in_(wanted.status))
    if wanted.task:
        query = query.where(Result.task == wanted.task)
    rows = db.session.execute(query.order_by(Result.id.desc()).limit(wanted.per_page + 1)).all()
    readers: dict[int, LineReader] = {}
    results: list[HostResultOut] = []
    size = 0
    for result_id, seq, run_id, run_name, check in rows[: wanted.per_page]:
        if size > PAGE_BYTES:
            break
        if len(readers) > _OPEN_RUNS:
            del readers[next(iter(readers))]
        line = readers.setdefault(run_id, LineReader(run_id)).line(seq)
        size += len(line)
        event = json.loads(line)
        event |= {"id": result_id, "run_id": run_id, "run_name": run_name, "run_check": check}
        event |= {"check": was_dry(event, check), "diff": diff_of(event["result"])}
        results.append(HostResultOut.model_validate(event))
    has_more = len(rows) > len(results)
    if not wanted.status:
        found = _interrupted(name, results[-1].id if has_more else 0, wanted.before)
        stopped = (each for each in found if wanted.task in (None, each.task))
        results = sorted([*stopped, *results], key=lambda each: -each.id)
    return results, has_more


def _interrupted(name: str, oldest: int, before: int) -> Iterator[HostResultOut]:
    place = Interruption.after_result
    theirs = sa.select(Interruption, Run).join(Run).where(Interruption.host == name)
    theirs = theirs.where(place >= oldest, place < before).order_by(place.desc(), Run.id.desc())
    for stop, run in db.session.execute(theirs.limit(_MOST_INTERRUPTED)).all():
        task = json.loads(LineReader(run.id).line(stop.seq))
        task |= {"id": stop.after_result, "host": name, "status": "interrupted", "diff": None}
        task |= {"run_id": run.id, "run_name": run.name, "check": run.is_check}
        task |= {"run_check": run.is_check, "duration": 0, "result": {}, "truncated": False}
        yield HostResultOut.model_validate(task)
