"""Which earlier run is the last good one to compare a run with."""

import sqlalchemy as sa

from webapp.core.problems import NotFound
from webapp.core.storage.database import db
from webapp.history.series import series_of, task_selections
from webapp.rundir.vocabulary import ResultStatus, Status
from webapp.runs.find import get_run
from webapp.runs.models import Result, Run, RunHost
from webapp.runs.steps import refuse_pipeline

_CANDIDATES = 50


def last_successful(run: Run) -> Run:
    """The latest earlier run of the same thing that went well, and is as like it as can be.

    What counts most is that it has the hosts that failed, then its mode, then its tasks.
    """
    refuse_pipeline(run)
    hosts = _failed_hosts(run)
    if db.session.scalar(hosts.limit(1)) is None:
        hosts = _hosts(run.id)
    candidates = _candidates(run, db.session.scalar(hosts.limit(1)))
    if not candidates:
        raise NotFound(f"No run of {series_of(run).label} before run {run.id} was successful.")
    selections = task_selections([run.id, *candidates])
    perfect = _count(_hosts(run.id, among=hosts)), True, True
    likeness: dict[int, tuple[int, ...]] = {}
    for other in sorted(candidates, reverse=True):
        has_its_tasks = selections.get(other) in (None, selections.get(run.id))
        shared = _count(_hosts(other, among=hosts))
        likeness[other] = shared, candidates[other] == run.is_check, has_its_tasks
        if likeness[other] == perfect:
            break
        if not shared:  # As for a new host. Then a full run says more than a limited one.
            likeness[other] += (_count(_hosts(other, among=_hosts(run.id))),)
    return get_run(max(likeness, key=likeness.__getitem__))


def failed_hosts_missing(run: Run, other: Run) -> list[str]:
    """The hosts that failed in `run`, and of which `other` says nothing."""
    missing = _failed_hosts(run).except_(_hosts(other.id))
    return sorted(db.session.scalars(missing))


def _candidates(run: Run, host: str | None) -> dict[int, bool]:
    """Whether each is a dry run. Retries and other limited runs do not crowd out the rest."""
    earlier = sa.select(Run.id, Run.is_check).where(
        *series_of(run).conditions(),
        Run.id < run.id,
        Run.status.concat("") == Status.SUCCESSFUL.value,
    )
    with_host = earlier.where(sa.exists().where(RunHost.run_id == Run.id, RunHost.host == host))
    return {
        other: is_check
        for query in (earlier, with_host)
        for mode in (True, False)
        for other, is_check in db.session.execute(
            query.where(Run.is_check.is_(mode)).order_by(Run.id.desc()).limit(_CANDIDATES)
        )
    }


def _failed_hosts(run: Run) -> sa.Select[str]:
    failed = Result.status.in_([ResultStatus.FAILED, ResultStatus.UNREACHABLE])
    return sa.select(Result.host).where(Result.run_id == run.id, failed).correlate(None)


def _hosts(run_id: int, among: sa.Select[str] | None = None) -> sa.Select[str]:
    hosts = sa.select(RunHost.host).where(RunHost.run_id == run_id).correlate(None)
    return hosts if among is None else hosts.where(RunHost.host.in_(among))


def _count(hosts: sa.Select[str]) -> int:
    return db.session.scalar(hosts.with_only_columns(sa.func.count(RunHost.host))) or 0
