"""A run as one JSON document, and lists of runs and hosts as CSV. All are sent in pieces."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import itemgetter

import sqlalchemy as sa
from flask import Flask
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.storage.sight import Sight, context_seeing
from webapp.history.hosts import HostFilter, HostOut, list_hosts
from webapp.history.run_list import RunSearch, find_runs
from webapp.rundir.events import timestamp
from webapp.rundir.vocabulary import RECAP_COUNTS
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result, Run
from webapp.runs.recap import totals_of
from webapp.runs.results import ResultOut, read_result
from webapp.runs.show import RunOut

_COLUMNS = (
    *("id", "name", "kind", "status", "reason", "message", "rc", "user", "trigger"),
    *("template", "project", "playbook", "commit", "created_at", "started_at", "finished_at"),
)
_HOST_COLUMNS = (
    *("name", "status", "failing", "unfinished"),
    *("run_id", "last_seen_at", "last_reached_at"),
)
_RUNS_AT_ONCE = 200
_HOSTS_AT_ONCE = 500
_BYTE_ORDER_MARK = "\ufeff"
_FOR_EXCEL = "Start with a byte-order mark, without which Excel misreads UTF-8."
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quotes or not.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[=+\-@＝＋－＠])')


class RunExport(RunSearch):
    bom: bool = Field(False, description=_FOR_EXCEL)


class HostExport(HostFilter):
    bom: bool = Field(True, description=_FOR_EXCEL)


class RunExportOut(RunOut):
    results: list[ResultOut]


def run_json(app: Flask, run: RunOut) -> Iterator[str]:
    """The text of a `RunExportOut`."""
    mine = sa.select(Result.seq).where(Result.run_id == run.id).order_by(Result.seq)
    with app.app_context():
        numbers = db.session.scalars(mine).all()
    reader = LineReader(run.id, app)
    yield run.model_dump_json().removesuffix("}") + ',"results":['
    for position, seq in enumerate(numbers):
        yield ("," if position else "") + read_result(reader, seq).model_dump_json()
    yield "]}\n"


def runs_csv(app: Flask, sight: Sight, wanted: RunExport) -> Iterator[str]:
    """Every run that the filter matches, across all pages."""
    heading = [*_COLUMNS, "seconds", "hosts", *RECAP_COUNTS, "environment"]
    yield _BYTE_ORDER_MARK * wanted.bom + _lines([heading])
    page = wanted.model_copy(update={"per_page": _RUNS_AT_ONCE})
    while True:
        with context_seeing(app, sight):
            runs, _ = find_runs(page)
            text = _lines(map(_row, runs))
        yield text
        if len(runs) <= page.per_page:
            return
        page.before = runs[-1].id


def hosts_csv(app: Flask, sight: Sight, wanted: HostExport) -> Iterator[str]:
    """Every host that the filter matches, across all pages."""
    yield _BYTE_ORDER_MARK * wanted.bom + _lines([[*_HOST_COLUMNS, *wanted.facts, "drifted_in"]])
    page = wanted.model_copy(update={"per_page": _HOSTS_AT_ONCE})
    while True:
        with context_seeing(app, sight):
            hosts = list_hosts(page)
        yield _lines(map(_host_row, hosts))
        if len(hosts) <= page.per_page:
            return
        page.after = hosts[-1].name


def cell(value: object) -> str:
    """Text that no spreadsheet takes for a formula."""
    if isinstance(value, bool | dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if value is None or isinstance(value, int | float):
        return "" if value is None else str(value)
    text = timestamp(value) if isinstance(value, datetime) else str(value)
    return _FORMULA.sub(r"\1'", " ".join(text.replace("\0", " ").split()))


def _row(run: Run) -> list[object]:
    took = run.finished_at - run.started_at if run.finished_at and run.started_at else None
    return [
        *(getattr(run, name) for name in _COLUMNS),
        None if took is None else round(took.total_seconds(), 3),
        *itemgetter("hosts", *RECAP_COUNTS)(totals_of(run)),
        run.environment,
    ]


def _host_row(host: HostOut) -> list[object]:
    return [*(getattr(host, name) for name in _HOST_COLUMNS), *host.facts.values(), host.drifted_in]


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue()
