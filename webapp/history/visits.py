"""Noting, as results are stored, how each host fares in a run."""

from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from webapp.core.storage.database import db
from webapp.history.models import HostVisit
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.models import Run

_LATEST_WINS = ("reached_at", "facts_at", "facts_seq")
_FIRST_WINS = ("failed_seq", "unreachable_seq")
_GATHERING = ("setup", "gather_facts")
# These succeed without a connection, so they say nothing about whether a host is there.
_ON_THE_SERVER = frozenset(
    {
        *("add_host", "assert", "debug", "fail", "group_by", "meta", "pause", "set_fact"),
        *("include_role", "include_tasks", "include_vars", "set_stats", "validate_argument_spec"),
    }
)


def note_visits(run: Run, events: list[Event]) -> None:
    visits: dict[str, dict[str, Any]] = {}
    blank = {"run_id": run.id, "changed": False} | dict.fromkeys(_LATEST_WINS + _FIRST_WINS)
    for event in events:
        if event["type"] == EventType.RESULT and event["status"] != ResultStatus.SKIPPED:
            _note(visits.setdefault(event["host"], blank | {"host": event["host"]}), event)
    if visits:
        db.session.execute(_upsert(), list(visits.values()))


def _note(visit: dict[str, Any], event: Event) -> None:
    status, result = event["status"], event.get("result", {})
    action = str(event.get("action")).rpartition(".")[2]
    visit["seen_at"] = time = datetime.fromisoformat(event["time"])
    visit["changed"] |= status == ResultStatus.CHANGED
    if (column := f"{status}_seq") in _FIRST_WINS:
        visit[column] = visit[column] or event["seq"]
    # Only the log's line tells that a task was delegated to another host.
    is_delegated = f"[{event['host']} -> " in event["text"][:1000]
    is_unreachable = status == ResultStatus.UNREACHABLE or result.get("unreachable")
    if action in _ON_THE_SERVER or is_delegated or is_unreachable:
        return
    # A task also fails before it connects, as on an undefined variable.
    if status in (ResultStatus.OK, ResultStatus.CHANGED) or result.keys() & {"rc", "invocation"}:
        visit["reached_at"] = time
    if action in _GATHERING and status == ResultStatus.OK and result.get("ansible_facts"):
        visit["facts_at"], visit["facts_seq"] = time, event["seq"]


@cache
def _upsert() -> sa.Executable:
    add = insert(HostVisit.__table__)  # type: ignore[arg-type]
    old, new = HostVisit.__table__.c, add.excluded
    merged = (
        {"seen_at": new.seen_at, "changed": old.changed | new.changed}
        | {name: sa.func.coalesce(new[name], old[name]) for name in _LATEST_WINS}
        | {name: sa.func.coalesce(old[name], new[name]) for name in _FIRST_WINS}
    )
    return add.on_conflict_do_update(["run_id", "host"], set_=merged)
