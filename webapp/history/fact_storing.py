"""Keeping each host's latest facts: as runs gather them, and again from their stored events."""

import json
import time
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.history.evidence import gathered_facts
from webapp.history.models import HostFact, HostVisit
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result, Run

PREFIX = "ansible_"

_HOSTS_AT_ONCE = 50
_PAUSE_SECONDS = 0.02  # SQLite's write lock is not fair.
# Plain SQL, because SQLAlchemy's work on each row would cost more than SQLite's.
_UPSERT = (
    "INSERT INTO host_facts (name, prefix, value, host, scope, run_id, gathered_at) "
    "VALUES (?,?,?,?,?,?,?) ON CONFLICT (name, host, scope, prefix) DO UPDATE SET "
    "value = excluded.value, run_id = excluded.run_id, gathered_at = excluded.gathered_at "
    "WHERE excluded.gathered_at >= gathered_at"
)


class Gathering(NamedTuple):
    """One result of `setup`."""

    host: str
    scope: str
    run_id: int
    time: datetime
    facts: dict[str, Any]

    @property
    def is_whole(self) -> bool:
        """A `filter` takes these two out as well."""
        return self.facts.get("gather_subset") == ["all"] and "module_setup" in self.facts


def note_facts(run: Run, events: list[Event]) -> None:
    results = (event for event in events if event["type"] == EventType.RESULT)
    _store(filter(None, (_gathering(run, event) for event in results)))


def read_facts_again(run_ids: Collection[int]) -> None:
    """For runs that have moved to another scope. The caller commits."""
    listed = sa.func.json_each(sa.literal(list(run_ids), sa.JSON)).table_valued("value")
    theirs = sa.update(HostFact).where(HostFact.run_id.in_(sa.select(listed.c.value)))
    db.session.execute(theirs.values(run_id=None))


def restore_facts() -> None:
    """Replace the facts whose run is gone with what the remaining runs gathered."""
    lost = (
        sa.select(HostFact.host, sa.func.max(HostFact.gathered_at))
        .where(HostFact.run_id.is_(None))
        .group_by(HostFact.host)
        .limit(_HOSTS_AT_ONCE)
    )
    while hosts := db.session.execute(lost).all():
        found = [
            each for host, at in hosts if _gathered_by(host, at) for each in gatherings_of(host)
        ]
        for host, at in hosts:
            gone = sa.delete(HostFact).where(HostFact.host == host, HostFact.gathered_at <= at)
            db.session.execute(gone.where(HostFact.run_id.is_(None)))
        try:
            _store(found)
            db.session.commit()
        except sa.exc.IntegrityError:
            db.session.rollback()  # One of the runs has just been deleted.
        time.sleep(_PAUSE_SECONDS)


def gatherings_of(host: str) -> list[Gathering]:
    """From the stored events, oldest first: those that still give the host one of its facts."""
    candidates = (
        sa.select(Result.seq, Run)
        .join_from(Result, Run)
        .join(HostVisit, (HostVisit.run_id == Result.run_id) & (HostVisit.host == Result.host))
        .where(Result.host == host, Result.status == ResultStatus.OK)
        .where(Result.seq <= HostVisit.facts_seq)
        .order_by(Result.id.desc())
    )
    found: list[Gathering] = []
    known: set[tuple[str, str]] = set()
    whole: set[str] = set()
    for seq, run in db.session.execute(candidates).all():
        if run.scope in whole:
            continue
        if each := _gathering(run, json.loads(LineReader(run.id).line(seq))):
            if each.is_whole:
                whole.add(each.scope)
            if not known.issuperset(names := {(each.scope, name) for name in each.facts}):
                known |= names
                found.append(each)
    return found[::-1]


def _gathered_by(host: str, moment: datetime) -> bool:
    """Retention deletes the oldest runs, and then there is nothing earlier to go back to."""
    visits = sa.select(Run.id).join_from(HostVisit, Run).where(HostVisit.host == host)
    early = visits.where(HostVisit.facts_at.is_not(None), Run.created_at <= moment)
    return db.session.scalar(early.limit(1)) is not None


def _gathering(run: Run, event: Event) -> Gathering | None:
    if not (facts := gathered_facts(event)):
        return None
    moment = datetime.fromisoformat(event["time"])
    return Gathering(event["host"], run.scope, run.id, moment, facts)


def _store(gatherings: Iterable[Gathering]) -> None:
    for each in gatherings:
        origin = each.host, each.scope, each.run_id, f"{each.time:%Y-%m-%d %H:%M:%S.%f}"
        rows = [
            (
                key.removeprefix(PREFIX),
                PREFIX if key.startswith(PREFIX) else "",
                json.dumps(value, ensure_ascii=False, separators=(",", ":")),
                *origin,
            )
            for key, value in each.facts.items()
        ]
        db.session.connection().exec_driver_sql(_UPSERT, rows)
        if each.is_whole:  # What it lacks, such as a removed interface, the host no longer has.
            mine = sa.delete(HostFact).filter_by(host=each.host, scope=each.scope)
            db.session.execute(mine.where(HostFact.gathered_at < each.time))
