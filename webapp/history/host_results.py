"""One host's results, across runs."""

import json
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from webapp.core.reading.fields import CommaSeparated
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Time
from webapp.core.web.paging import BeforeKey
from webapp.history.evidence import was_dry
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import diff_of
from webapp.runs.models import Result, Run
from webapp.runs.results import PAGE_BYTES, ResultOut

_OPEN_RUNS = 4


class HostResultFilter(BeforeKey):
    status: Annotated[list[ResultStatus], CommaSeparated] = []
    task: str | None = None


class HostResultOut(ResultOut):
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
    return results, len(rows) > len(results)
