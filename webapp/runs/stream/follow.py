"""One viewer's way through a run: what the database has, then the event file, to the end."""

import json
import time
from collections.abc import Generator, Iterator

import sqlalchemy as sa
from flask import Flask

from webapp.core.storage.database import db
from webapp.core.storage.sight import Sight, context_seeing, current_sight
from webapp.rundir.events import Event, encode, head
from webapp.rundir.vocabulary import EventType, Reason
from webapp.runs.chunks import lines_after
from webapp.runs.models import Kind, Run
from webapp.runs.steps import outputs_of_steps, steps_of, why_failed
from webapp.runs.stream.batch import Batch
from webapp.runs.stream.tails import tails_of

QUIET_SECONDS = 0.5


def follow(app: Flask, run_id: int, after: int, live: bool = True) -> Iterator[Batch | None]:
    """Yield each event after number `after` once, in order, and None while all is quiet.

    Without `live`, stop at what there is now. No database connection is held between batches.
    """
    return _follow(app, current_sight(), run_id, after, live)


def _follow(
    app: Flask, sight: Sight, run_id: int, after: int, live: bool
) -> Iterator[Batch | None]:
    progress = sa.select(Run.kind, Run.status, Run.last_seq, Run.stored_bytes)
    with context_seeing(app, None):  # The caller has let its viewer in.
        run = db.session.execute(progress.where(Run.id == run_id)).first()
    if run is None:
        return
    if run.kind is Kind.PIPELINE:
        yield from _follow_pipeline(app, sight, run_id, after, live and not run.status.ended)
        return
    after = yield from _replay(app, run_id, after, run.last_seq)
    if run.status.ended:
        return

    offset, seq = run.stored_bytes, run.last_seq
    with tails_of(app).watch(run_id) as tail:
        tail.poll()
        while True:
            changed, stored = tail.changed, tail.stored.is_set()
            if found := tail.read(offset, seq + 1):
                offset, batch = found
                seq = batch.last_seq
                if seq > after:
                    yield batch.after(after)
                    after = seq
                if head(batch.lines[-1]) == (seq, EventType.END):
                    return
                if offset < tail.size:
                    time.sleep(0)  # A viewer that is catching up lets the others have a turn.
            elif stored or not live:
                break
            elif not changed.wait(QUIET_SECONDS):
                yield None
    # The engine ends a lost or unstarted run in the database alone.
    yield from _replay(app, run_id, after, None)


def _follow_pipeline(
    app: Flask, sight: Sight, run_id: int, after: int, live: bool
) -> Iterator[Batch | None]:
    """It has no event file, so that an event is committed with what it tells of."""
    with tails_of(app).watch(run_id) as tail:
        while True:
            changed, stored = tail.changed, tail.stored.is_set()
            with context_seeing(app, sight):
                lines = in_sight(run_id, lines_after(run_id, after))
            if lines:
                yield Batch(after + 1, lines)
                after += len(lines)
            elif stored or not live:
                return
            else:
                while not changed.wait(QUIET_SECONDS):
                    yield None


def _replay(app: Flask, run_id: int, after: int, last: int | None) -> Generator[Batch, None, int]:
    while last is None or after < last:
        with app.app_context():
            lines = lines_after(run_id, after)
        if not lines:
            break
        yield Batch(after + 1, lines)
        after += len(lines)
    return after


def in_sight(pipeline_id: int, lines: list[bytes]) -> list[bytes]:
    """An event of a hidden step becomes an empty one, which keeps the numbering whole."""
    seen = {None, *(step.name for step in steps_of(pipeline_id))}

    def shown(line: bytes) -> bytes:
        event: Event = json.loads(line)
        if event.get("step") not in seen:
            return encode(event["seq"], {"type": EventType.OUTPUT, "time": event["time"]})
        if event["type"] != EventType.END:
            return line
        if event["reason"] == Reason.STEP_FAILED:
            event["message"] = why_failed(pipeline_id)
        return encode(event["seq"], event | {"outputs": outputs_of_steps(pipeline_id)})

    return list(map(shown, lines))
