"""Copying a run's events into the database, and keeping its record in step with them."""

import json
import logging
from datetime import datetime
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm.attributes import flag_modified

from webapp.core.named.uses import set_uses
from webapp.core.storage.database import db
from webapp.rundir.events import Event, damaged, encode, head, read_lines, span
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import DROPPED, UPGRADED_MEANWHILE, EventType, Reason, Status
from webapp.runs import signals
from webapp.runs.async_jobs.tracking import drop_job_unless_polling, note_jobs
from webapp.runs.chunks import events_with, store_lines
from webapp.runs.kept_files.storing import store_more_files
from webapp.runs.models import Kind, Run, RunDetails, RunHost
from webapp.runs.outputs import store_outputs
from webapp.runs.recap import recap_of, store_recap

log = logging.getLogger(__name__)

_BATCH_BYTES = 1 << 20
_PLAY = b'"type": "play"'
# Plain SQL, because SQLAlchemy's work on each row would cost more than SQLite's.
_INSERT_RESULT = (
    "INSERT INTO results (run_id, seq, host, task, status, duration) VALUES (?,?,?,?,?,?)"
)
_result_values = itemgetter("seq", "host", "task", "status", "duration")


def ingest_batch(run_id: int, directory: RunDir, offset: int) -> int:
    """Store the next events from `offset` in the file, and return the offset after them."""
    lines = _lines_from(directory, offset)
    if lines and _blames_an_upgrade(run_id, lines):
        lines.pop()
    if lines:
        while store_more_files(run_id, directory):
            pass  # They have come since the caller looked, and `end` must not overtake them.
        run = db.session.get_one(Run, run_id, populate_existing=True)
        run.stored_bytes = offset = offset + span(lines)
        store_events(run, lines)
        db.session.commit()
    return offset


def is_cut_off_by_upgrade(run_id: int, directory: RunDir, offset: int) -> bool:
    """Its worker was of the last version. That `end` is never stored, and the run starts again."""
    return bool(lines := _lines_from(directory, offset)) and _blames_an_upgrade(run_id, lines)


def _blames_an_upgrade(run_id: int, lines: list[bytes]) -> bool:
    found = head(lines[-1])
    if not (found and found.type == EventType.END and UPGRADED_MEANWHILE.encode() in lines[-1]):
        return False
    # A playbook could say the same, and must not run twice for it.
    return not any(_PLAY in line for line in lines) and not any(events_with(run_id, _PLAY))


def _lines_from(directory: RunDir, offset: int) -> list[bytes]:
    try:
        with directory.events.open("rb", buffering=0) as file:
            return read_lines(file.fileno(), offset, _BATCH_BYTES)
    except FileNotFoundError:
        return []


def end_run(run: Run, end: Event) -> None:
    """End a run whose worker never will. Viewers find this event in the database."""
    add_events(run, [end])
    db.session.commit()


def add_events(run: Run, events: list[Event]) -> None:
    """Add events that no worker wrote to the open transaction."""
    if events:
        store_events(run, [encode(*each) for each in enumerate(events, run.last_seq + 1)])


def store_events(run: Run, lines: list[bytes]) -> None:
    """Add the run's next events to the open transaction."""
    parsed = [_parse(seq, line) for seq, line in enumerate(lines, run.last_seq + 1)]
    store_lines(run.id, run.last_seq + 1, [line for line, _ in parsed])
    run.last_seq += len(parsed)
    events = [event for _, event in parsed]
    results = [event for event in events if event["type"] == EventType.RESULT]
    if results:
        _store_results(run, results)
    for event in events:
        _apply(run, event)
    if run.status.ended and run.totals is None and run.kind is not Kind.PIPELINE:
        store_recap(run, recap_of(run))
    signals.events_stored.send(run, events=events)
    if run.status.ended:
        set_uses(f"runs/{run.id}", [])
        drop_job_unless_polling(run.id)
        signals.run_ended.send(run)
        log.info("run=%d ended: %s", run.id, " ".join(filter(None, [run.status, run.reason])))


def _parse(seq: int, line: bytes) -> tuple[bytes, Event]:
    try:
        if (found := head(line)) and found.seq == seq:
            return line, _from_json(line)
    except ValueError:
        pass
    return _parse(seq, damaged(seq))


def _from_json(line: bytes) -> Any:
    try:
        return from_json(line)  # Twice as quick as `json`, but it refuses deep nesting.
    except ValueError:
        return json.loads(line)


def _store_results(run: Run, results: list[Event]) -> None:
    rows = [(run.id, *values) for values in map(_result_values, results)]
    db.session.connection().exec_driver_sql(_INSERT_RESULT, rows)
    _set_hosts(run, list({each["host"] for each in results}), finished=None)
    run.totals = None


def _apply(run: Run, event: Event) -> None:
    if "targeted_hosts" in event:
        _set_hosts(run, event["targeted_hosts"], finished=False)
        _set_hosts(run, event["finished_hosts"], finished=True)
        run.progress = event.get("progress")
    match event["type"]:
        case EventType.RESULT if "async_jobs" in event:
            note_jobs(run.id, event)
        case EventType.RECAP if "recap" in event:
            store_recap(run, event["recap"])
            store_outputs(run, event)
        case EventType.PROMPT:
            asked = {"id": event["id"], "text": event["question"], "secret": event["secret"]}
            run.prompt = asked | {name: event.get(name) for name in ("note", "pause")}
        case EventType.STATUS | EventType.END:
            if run.totals is None:  # No recap has brought them.
                store_outputs(run, event)
            _set_status(run, event)
    if "answer" in event:
        answers = [*run.answers, {name: event[name] for name in ("question", "answer")}]
        db.session.execute(sa.update(RunDetails).filter_by(run_id=run.id).values(answers=answers))
    if commit := event.get("commit"):
        run.commit = commit
    if version := event.get("ansible_version"):
        run.ansible_version = version
    if "sandboxed" in event:
        run.sandboxed = event["sandboxed"]


def _set_status(run: Run, event: Event) -> None:
    run.status = Status(event["status"])
    run.reason = Reason(event["reason"]) if event["reason"] else None
    if run.status is not Status.WAITING:
        run.prompt = None
    # An answer changes these three from outside, so write them even if they look unchanged.
    for name in ("status", "reason", "prompt"):
        flag_modified(run, name)
    run.message = event.get("message")
    if event["type"] == EventType.END:
        run.rc = event["rc"]
        run.finished_at = datetime.fromisoformat(event["time"])
        if run.reason in DROPPED and not run.continued_in:
            run.dropped_at = run.finished_at
        if run.reason is Reason.USER and (by := run.stopped_by or (run.halt and run.halt["user"])):
            where = (run.message or "").partition("The run was canceled")[2] or "."
            run.message = f"Canceled by {by}{where}"


def _set_hosts(run: Run, hosts: list[str], finished: bool | None) -> None:
    """Make sure that the hosts are listed. With None, a listed one stays as it is."""
    if not hosts:
        return
    rows: list[dict[str, Any]] = [
        {"run_id": run.id, "host": host, "finished": bool(finished), "scope": run.scope}
        for host in hosts
    ]
    add = insert(RunHost)
    if finished is None:
        db.session.execute(add.on_conflict_do_nothing(), rows)
    else:
        keys = ["run_id", "host"]
        db.session.execute(add.on_conflict_do_update(keys, set_={"finished": finished}), rows)
