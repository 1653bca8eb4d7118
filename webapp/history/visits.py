"""Noting, as results are stored, how each host fares in a run."""

from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from webapp.core.storage.database import db
from webapp.history import evidence
from webapp.history.models import HostVisit, Interruption
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import events_with
from webapp.runs.models import Kind, Result, Run
from webapp.runs.steps import runs_behind

_LATEST_WINS = ("reached_at", "worked_at", "failed_at", "facts_at", "facts_seq")
_FIRST_WINS = ("failed_seq", "unreachable_seq", "missed_seq")


def note_visits(run: Run, events: list[Event]) -> None:
    visits: dict[str, dict[str, Any]] = {}
    blank: dict[str, Any] = {"run_id": run.id, "scope": run.scope, "changed": False}
    blank |= dict.fromkeys(_LATEST_WINS + _FIRST_WINS)
    for event in events:
        if event["type"] == EventType.RESULT and event["status"] != ResultStatus.SKIPPED:
            visit = visits.setdefault(event["host"], blank | {"host": event["host"]})
            _note(visit, event, run)
    if visits:
        db.session.execute(_upsert(), list(visits.values()))


def interrupted_tasks(run: Run, end: Event) -> list[tuple[str, Event]]:
    """Each host that had a task under way, with that task's event."""
    if not (running_tasks := end.get("interrupted")):
        return []
    found = events_with(run.id, *{each["task_id"].encode() for each in running_tasks})
    tasks = {each["task_id"]: each for each in found if each["type"] == EventType.TASK}
    return [
        (each["host"], tasks[each["task_id"]]) for each in running_tasks if each["task_id"] in tasks
    ]


def note_interruptions(run: Run, end: Event) -> None:
    if tasks := interrupted_tasks(run, end):
        own = {
            "run_id": run.id,
            "after_result": db.session.scalar(sa.func.max(Result.id).select()) or 0,
        }
        db.session.add_all(Interruption(host=host, seq=task["seq"], **own) for host, task in tasks)


def is_command(run: Any) -> Any:
    """Whether it is ad hoc, and of no template. It takes the model too, for a query."""
    return (run.kind == Kind.ADHOC) & (run.template == None)  # noqa: E711


def changed_hosts(run: Run) -> list[str]:
    """For a dry run, those that it would change."""
    theirs = HostVisit.run_id.in_([each.id for each in runs_behind(run)])
    changed = sa.select(HostVisit.host).where(theirs, HostVisit.changed).distinct()
    return list(db.session.scalars(changed.order_by(HostVisit.host)))


def _note(visit: dict[str, Any], event: Event, run: Run) -> None:
    run_is_check = run.is_check
    status, is_dry = event["status"], evidence.was_dry(event, run_is_check)
    visit["seen_at"] = time = datetime.fromisoformat(event["time"])
    # What a real run only tried out in check mode, it did not change.
    visit["changed"] |= status == ResultStatus.CHANGED and (run_is_check or not is_dry)
    if (column := f"{status}_seq") in _FIRST_WINS:
        visit[column], visit["failed_at"] = visit[column] or event["seq"], time
    elif evidence.was_unreachable(event):
        visit["missed_seq"] = visit["missed_seq"] or event["seq"]
    if not evidence.ran_on_the_host(event):
        return
    visit["reached_at"] = time
    is_work = is_command(run) or evidence.could_find_a_change(event)
    if evidence.is_gathering(event):
        if evidence.gathered_facts(event):
            visit["facts_at"], visit["facts_seq"] = time, event["seq"]
    elif status in evidence.PASSED and not (is_dry or run_is_check) and is_work:
        visit["worked_at"] = time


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
