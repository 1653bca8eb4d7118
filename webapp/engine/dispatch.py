"""Which queued runs start, and why the others wait."""

from collections import Counter
from functools import cache

import sqlalchemy as sa

from webapp.automation.launch.act_on_gate import look_up_hosts, may_start, settle, take_second_look
from webapp.automation.launch.gate import ANY_HOST, Action, Verdict
from webapp.automation.launch.gate_facts import UNSTARTED, CurrentFacts, requests
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.engine import pipelines
from webapp.engine.active import ActiveRuns
from webapp.engine.routing import Router
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run

# A run whose node went away is queued again, but has `started_at`: the executor moves it.
_QUEUED = (Run.status == Status.QUEUED, *UNSTARTED)


def dispatch(active: ActiveRuns, router: Router) -> bool:
    """Start runs in order. One that waits for its hosts does not hold up those behind it,
    but one whose hosts are still being looked up keeps its slot.

    True if a run waits for something that may wake nobody, such as a running one's hosts.
    """
    columns = (Run.id, Run.reason, Run.message, Run.queue, Run.exclusive, Run.exclusive_hosts)
    rows = {row.id: row for row in db.session.execute(sa.select(*columns).where(*_QUEUED))}
    taken = _hosts_in_use(active) if any(row.exclusive for row in rows.values()) else set()
    facts, is_curious, is_exclusive_unknown = CurrentFacts(), False, False
    unknown: list[int] = []
    news = []
    kept_slots: Counter[str | None] = Counter()
    paused = _paused(active) if rows else set()
    router.note_paused(paused)
    obstacle = cache(lambda queue: _obstacle(queue, active, router, kept_slots[queue], paused))
    for request in requests(*_QUEUED) if rows else []:
        if (row := rows.get(request.id)) is None:
            continue
        verdict = settle(request, facts)
        if verdict.action is Action.START and request.is_pipeline:
            if may_start(row.id):
                pipelines.begin(row.id)
        elif verdict.action is Action.LOOK and request.second_look in (*rows, *active.runs):
            taken |= set(row.exclusive_hosts or [])
            verdict = Verdict(Action.WAIT, Reason.SECOND_LOOK)
        elif verdict.action in (Action.START, Action.LOOK):
            reason, hosts = obstacle(row.queue), set(row.exclusive_hosts or [])
            if reason is not Reason.NO_NODE:  # That may last for days, so it keeps no hosts.
                if row.exclusive and row.exclusive_hosts is None:
                    unknown.append(row.id)
                    is_exclusive_unknown = True
                if _overlap(hosts, taken):
                    reason = Reason.HOSTS_BUSY
                elif reason is None:
                    # Until an earlier exclusive run's hosts are known, a later one might pass it.
                    if row.exclusive and is_exclusive_unknown:
                        kept_slots[row.queue] += 1
                    elif verdict.action is Action.LOOK:
                        take_second_look(row.id)
                        reason, is_curious = Reason.SECOND_LOOK, True
                        kept_slots[row.queue] += 1
                    elif may_start(row.id):
                        active.start(row.id)
                    obstacle.cache_clear()
                taken |= hosts
            verdict = Verdict(Action.WAIT, reason)
        elif verdict.reason is Reason.EARLIER_RUN and verdict.unknown and obstacle(row.queue):
            verdict = Verdict(Action.WAIT, obstacle(row.queue))  # No use in looking them up yet.
        unknown += (each.id for each in verdict.unknown if not each.started_at)
        is_curious |= any(each.started_at for each in verdict.unknown)
        if verdict.action is Action.WAIT and (verdict.reason, verdict.cause) != (
            row.reason,
            row.message,
        ):
            news.append({"run_id": row.id, "reason": verdict.reason, "message": verdict.cause})
    if news:
        still_queued = (Run.status == Status.QUEUED, Run.stop_reason.is_(None))
        mine = sa.update(Run).filter_by(id=sa.bindparam("run_id")).where(*still_queued)
        db.session.connection().execute(mine, news)
    db.session.commit()
    look_up_hosts(unknown)
    return is_curious


def _paused(active: ActiveRuns) -> set[int]:
    theirs = sa.select(Run.id).where(Run.id.in_(active.runs), Run.reason == Reason.PAUSED)
    return set(db.session.scalars(theirs))


def _obstacle(
    queue: str | None, active: ActiveRuns, router: Router, kept: int, paused: set[int]
) -> Reason | None:
    """A run on a node takes one of that node's slots, and none of ours."""
    if queue and settings().max_runs:
        return router.obstacle(queue, kept)
    here = sum(
        router.is_local(each.directory) for each in active.runs.values() if each.id not in paused
    )
    return Reason.NO_SLOT if here + kept >= settings().max_runs else None


def _hosts_in_use(active: ActiveRuns) -> set[str]:
    running = sa.select(Run.exclusive_hosts).where(Run.id.in_(active.runs), Run.exclusive)
    return {host for hosts in db.session.scalars(running) for host in hosts or []}


def _overlap(these: set[str], those: set[str]) -> bool:
    return bool(these and those) and (ANY_HOST in these | those or not these.isdisjoint(those))
