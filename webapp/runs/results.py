"""A run's results: one for each task on each host."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

import sqlalchemy as sa
from flask import Flask
from pydantic import Field

from webapp.core.reading.fields import CommaSeparated
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterKey
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result

PAGE_BYTES = 16 << 20
"""A page ends early past this size, so that huge results do not pile up in memory."""

_OUTCOMES = {
    "success": (ResultStatus.OK, ResultStatus.CHANGED, ResultStatus.IGNORED, ResultStatus.RESCUED),
    "failed": (ResultStatus.FAILED,),
    "unreachable": (ResultStatus.UNREACHABLE,),
    "skipped": (ResultStatus.SKIPPED,),
}


class ResultOut(Out):
    seq: int = Field(description="The number of its event.")
    play: str = Field(description="The play's name.")
    task: str = Field(description="The task's name.")
    task_id: str = Field(description="Tells tasks of one name apart, within the run.")
    path: str = Field(description="The task's file and line.")
    action: str = Field(description="The module.")
    host: str = Field(description="The host's name in the inventory.")
    status: ResultStatus = Field(description="How the task ended on the host.")
    duration: float = Field(description="The seconds that it took there.")
    result: dict[str, Any] = Field(description="All that the module returned.")
    truncated: bool = Field(description="Whether a size limit cut `result`.")
    check_mode: bool | None = Field(
        None,
        description="Whether the task ran in check mode, by its own `check_mode` or the run's. "
        "Null in a run of an earlier release.",
    )


class OutcomesOut(Out):
    success: dict[str, list[ResultOut]]
    failed: dict[str, list[ResultOut]]
    unreachable: dict[str, list[ResultOut]]
    skipped: dict[str, list[ResultOut]]


class ResultFilter(AfterKey):
    host: str | None = None
    status: Annotated[list[ResultStatus], CommaSeparated] = []
    task: str | None = None


def read_result(reader: LineReader, seq: int) -> ResultOut:
    return ResultOut.model_validate(json.loads(reader.line(seq)))


def list_results(run_id: int, wanted: ResultFilter) -> tuple[list[ResultOut], bool]:
    """Return a page of results, and whether more follow."""
    query = sa.select(Result.seq).where(Result.run_id == run_id, Result.seq > wanted.after)
    if wanted.host:
        # As an expression, so that SQLite walks this run and not the host's whole history.
        query = query.where(Result.host.concat("") == wanted.host)
    if wanted.status:
        query = query.where(Result.status.in_(wanted.status))
    if wanted.task:
        query = query.where(Result.task == wanted.task)
    numbers = db.session.scalars(query.order_by(Result.seq).limit(wanted.per_page + 1)).all()
    reader = LineReader(run_id)
    results: list[ResultOut] = []
    size = 0
    for seq in numbers[: wanted.per_page]:
        if size > PAGE_BYTES:
            break
        size += len(reader.line(seq))
        results.append(read_result(reader, seq))
    return results, len(numbers) > len(results)


def outcomes_json(app: Flask, run_id: int) -> Iterator[str]:
    """The text of an `OutcomesOut`, in pieces: a run's results may not fit in memory together."""
    mine = sa.select(Result.host, Result.seq, Result.status).where(Result.run_id == run_id)
    with app.app_context():
        rows = sorted(db.session.execute(mine))
    reader = LineReader(run_id, app)
    for position, (outcome, statuses) in enumerate(_OUTCOMES.items()):
        yield f'{"," if position else "{"}"{outcome}":{{'
        by_host = groupby((row for row in rows if row[2] in statuses), key=lambda row: row[0])
        for host_position, (host, results) in enumerate(by_host):
            yield f"{',' if host_position else ''}{json.dumps(host)}:["
            for result_position, (_, seq, _) in enumerate(results):
                text = read_result(reader, seq).model_dump_json()
                yield f",{text}" if result_position else text
            yield "]"
        yield "}"
    yield "}\n"
