"""What a run's page says above its views, and a list says of the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from webapp.common.causes import cause_in_full
from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.rundir.vocabulary import AsyncStatus, ResultStatus, Status
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.chunks import LineReader
from webapp.runs.models import Kind, Result, Run, RunHost
from webapp.runs.recap import totals_of
from webapp.runs.results import ResultOut, read_result
from webapp.runs.retry import hosts_to_retry

_MOST_FAILURES_READ = 50
_MOST_JOBS = 100


@dataclass
class Failure:
    """One task's failure for one cause."""

    first: ResultOut
    cause: str
    hosts: dict[str, int] = field(default_factory=dict)
    """The number of each host's result."""


@dataclass
class Failures:
    groups: list[Failure]
    total: int


def failures(run: Run) -> Failures:
    if run.kind is Kind.PIPELINE or not totals_of(run)["failed_hosts"]:
        return Failures([], 0)
    bad: sa.ColumnElement[bool] = Result.status.in_([ResultStatus.FAILED, ResultStatus.UNREACHABLE])
    # What set a rescue off is the cause of a failure in it, or after it.
    failed = sa.select(Result.host).where(Result.run_id == run.id, bad).correlate(None)
    bad |= (Result.status == ResultStatus.RESCUED) & Result.host.concat("").in_(failed)
    mine = sa.select(Result.seq).where(Result.run_id == run.id, bad).order_by(Result.seq)
    numbers = db.session.scalars(mine).all()
    reader = LineReader(run.id)
    groups: dict[tuple[str, str], Failure] = {}
    for seq in numbers[:_MOST_FAILURES_READ]:
        result = read_result(reader, seq)
        cause = cause_in_full(result.result)
        groups.setdefault((result.task_id, cause), Failure(result, cause)).hosts[result.host] = seq
    return Failures(list(groups.values()), len(numbers))


def hosts_in_brief(run: Run) -> str:
    """Such as "1 of 5 failed, 3 unfinished". A host is ok only once it has come to the end."""
    totals = totals_of(run)
    failed, changed = totals["failed_hosts"], totals["changed_hosts"]
    hosts, unfinished = totals["hosts"], 0
    if run.status is not Status.SUCCESSFUL:
        targeted, finished = _count_hosts(run)
        hosts = max(hosts, targeted)
        unfinished = max(0, targeted - finished - failed)
    counts = {"failed": failed, "unfinished": unfinished if run.status.ended else 0}
    if not any(counts.values()):
        counts = {"would change" if run.is_check else "changed": changed}
    if parts := [(number, word) for word, number in counts.items() if number]:
        (number, word), *others = parts
        return ", ".join([f"{number} of {hosts} {word}", *(f"{n} {w}" for n, w in others)])
    if not hosts:
        return ""
    return f"{hosts} ok" if run.status.ended else f"{hosts} host{'s' if hosts > 1 else ''}"


def has_hosts_to_show(run: Run) -> bool:
    """Otherwise only the log says anything."""
    if run.kind in (Kind.PIPELINE, Kind.APPROVAL):
        return False
    if not run.status.ended or totals_of(run)["hosts"]:
        return True
    return run.status in (Status.CANCELED, Status.TIMEOUT) and _count_hosts(run)[0] > 0


def _count_hosts(run: Run) -> tuple[int, int]:
    """Those that it targets, and those of them that have come to the end."""
    counts = sa.select(sa.func.count(), sa.func.count().filter(RunHost.finished))
    targeted, finished = db.session.execute(counts.where(RunHost.run_id == run.id)).one()
    return targeted, finished


def hosts_left_to_do(run: Run) -> str | None:
    """Such as "failed and unfinished"."""
    try:
        failed, stopped = ((), ()) if run.kind is Kind.PIPELINE else hosts_to_retry(run)
    except Conflict:
        return None
    return " and ".join(["failed"] * bool(failed) + ["unfinished"] * bool(stopped))


def async_jobs(run: Run) -> Sequence[AsyncJob]:
    """Those that need watching come first."""
    order = (AsyncJob.status == AsyncStatus.FINISHED, AsyncJob.status != AsyncStatus.RUNNING)
    mine = sa.select(AsyncJob).where(AsyncJob.run_id == run.id).order_by(*order, AsyncJob.id)
    return db.session.scalars(mine.limit(_MOST_JOBS)).all()
