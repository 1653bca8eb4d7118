"""Which queued runs start, and why the others wait."""

import logging
from collections import Counter
from functools import cache

import sqlalchemy as sa

from webapp.automation.approval.holds import may_start, reason_to_hold
from webapp.core.background import EachInParallel
from webapp.core.problems import Invalid, Unavailable
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.engine import pipelines
from webapp.engine.active import ActiveRuns
from webapp.engine.routing import Router
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Kind, Run, RunSecrets
from webapp.runs.preview import preview_job

log = logging.getLogger(__name__)

_EVERY_HOST = "*"
# These may last for days, so such a run keeps no hosts from others.
_LONG_WAITS = (Reason.NO_NODE, Reason.SCHEDULED, Reason.FROZEN)


def dispatch(active: ActiveRuns, router: Router) -> None:
    """Start runs in order. One that waits for its hosts does not hold up those behind it,
    but one whose hosts are still being looked up keeps its slot."""
    # A run whose node went away is queued again, but has `started_at`: the executor moves it.
    columns = (Run.id, Run.kind, Run.reason, Run.queue, Run.exclusive, Run.exclusive_hosts)
    queued = sa.select(*columns, Run.not_before, Run.environment, Run.is_check).filter_by(
        status=Status.QUEUED, stop_reason=None, started_at=None
    )
    rows = db.session.execute(queued.order_by(Run.id)).all()
    taken = _hosts_in_use(active) if any(row.exclusive for row in rows) else set()
    unresolved: list[int] = []
    reasons: dict[Reason | None, list[int]] = {}
    kept_slots: Counter[str | None] = Counter()
    obstacle = cache(lambda queue: _obstacle(queue, active, router, kept_slots[queue]))
    for row in rows:
        is_pipeline = row.kind is Kind.PIPELINE
        reason = reason_to_hold(row) or (None if is_pipeline else obstacle(row.queue))
        if is_pipeline:
            if reason is None and may_start(row.id):
                pipelines.begin(row.id)
        elif reason not in _LONG_WAITS:
            if row.exclusive and row.exclusive_hosts is None:
                unresolved.append(row.id)
            hosts = set(row.exclusive_hosts or [])
            if _overlap(hosts, taken):
                reason = Reason.HOSTS_BUSY
            elif reason is None:
                # Until an earlier exclusive run's hosts are known, a later one might overtake it.
                if not (row.exclusive and unresolved):
                    if may_start(row.id):
                        active.start(row.id)
                else:
                    kept_slots[row.queue] += 1
                obstacle.cache_clear()
            taken |= hosts
        if reason != row.reason:
            reasons.setdefault(reason, []).append(row.id)
    for reason, run_ids in reasons.items():
        still_queued = sa.update(Run).filter_by(id=sa.bindparam("run_id"), status=Status.QUEUED)
        db.session.connection().execute(
            still_queued.values(reason=reason), [{"run_id": each} for each in run_ids]
        )
    db.session.commit()
    if settings().max_runs:
        _resolver.start(unresolved)


def _obstacle(queue: str | None, active: ActiveRuns, router: Router, kept: int) -> Reason | None:
    """A run on a node takes one of that node's slots, and none of ours."""
    if queue and settings().max_runs:
        return router.obstacle(queue, kept)
    here = sum(router.is_local(each.directory) for each in active.runs.values())
    return Reason.NO_SLOT if here + kept >= settings().max_runs else None


def _hosts_in_use(active: ActiveRuns) -> set[str]:
    running = sa.select(Run.exclusive_hosts).where(Run.id.in_(active.runs), Run.exclusive)
    return {host for hosts in db.session.scalars(running) for host in hosts or []}


def _overlap(these: set[str], those: set[str]) -> bool:
    return bool(these and those) and (_EVERY_HOST in these | those or not these.isdisjoint(those))


def _resolve_hosts(run_id: int) -> None:
    stored = db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run_id))
    if stored is None:
        return
    try:
        hosts = list(preview_job(Job.from_json(stored)).hosts)
    except (Invalid, Unavailable) as problem:
        # Let it start when no other exclusive run is going. It then reports its own error.
        log.info("run=%d has no known hosts, so it waits for all: %s", run_id, problem.detail)
        hosts = []
    mine = sa.update(Run).filter_by(id=run_id)
    db.session.execute(mine.values(exclusive_hosts=hosts or [_EVERY_HOST]))
    db.session.commit()
    settings().paths.wake_engine()


_resolver = EachInParallel("search for the hosts of run", _resolve_hosts, threads=2)
