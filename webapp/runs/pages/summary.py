"""What a run's page says above its views."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.rundir.vocabulary import AsyncStatus, ResultStatus
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result, Run
from webapp.runs.pages.result import cause_of_failure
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
    if not totals_of(run)["failed_hosts"]:
        return Failures([], 0)
    bad = Result.status.in_([ResultStatus.FAILED, ResultStatus.UNREACHABLE])
    mine = sa.select(Result.seq).where(Result.run_id == run.id, bad).order_by(Result.seq)
    numbers = db.session.scalars(mine).all()
    reader = LineReader(run.id)
    groups: dict[tuple[str, str], Failure] = {}
    for seq in numbers[:_MOST_FAILURES_READ]:
        result = read_result(reader, seq)
        cause = cause_of_failure(result.result)
        groups.setdefault((result.task_id, cause), Failure(result, cause)).hosts[result.host] = seq
    return Failures(list(groups.values()), len(numbers))


def has_hosts_to_retry(run: Run) -> bool:
    try:
        return bool(hosts_to_retry(run))
    except Conflict:
        return False


def async_jobs(run: Run) -> Sequence[AsyncJob]:
    """Those that need watching come first."""
    order = (AsyncJob.status == AsyncStatus.FINISHED, AsyncJob.status != AsyncStatus.RUNNING)
    mine = sa.select(AsyncJob).where(AsyncJob.run_id == run.id).order_by(*order, AsyncJob.id)
    return db.session.scalars(mine.limit(_MOST_JOBS)).all()
