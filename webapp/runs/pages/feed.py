"""A run's events as its page needs them: without the results' bodies, which are most of the bytes.

Each line is a JSON list of events. An empty list only shows that the connection is alive.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from itertools import takewhile

from flask import Response

from webapp.core.problems import NotFound
from webapp.core.settings import this_app
from webapp.core.storage.database import db
from webapp.rundir.events import Event, damaged
from webapp.rundir.vocabulary import EventType
from webapp.runs.models import Kind, Run
from webapp.runs.pages.result import comparable_output
from webapp.runs.stream.batch import Batch
from webapp.runs.stream.follow import follow
from webapp.runs.stream.responses import check_room, counted, may_go_on, with_heartbeats

_FIELDS = {
    EventType.PLAY: ("time", "play", "hosts", "targeted_hosts", "finished_hosts"),
    EventType.TASK: ("time", "task", "task_id", "action", "handler", "host", "hosts"),
    EventType.RESULT: ("time", "task", "task_id", "host", "status", "duration", "async_jobs"),
    EventType.RECAP: ("targeted_hosts", "finished_hosts"),
    EventType.OUTPUT: ("targeted_hosts", "finished_hosts"),
    EventType.STEP: ("step", "status", "run_id"),
    EventType.END: ("status", "interrupted"),
}
_ALWAYS = ("seq", "type", "text")
_EXCERPT_CHARACTERS = 2000


def feed_response(run: Run, after: int, live: bool) -> Response:
    """The events after number `after`: those there are now, or with `live` all to the end."""
    if live:
        check_room()
    app, go_on = this_app(), may_go_on(run.id)
    batches = takewhile(lambda _: go_on(), follow(app, run.id, after, live))
    lines = _lines(batches, with_output=run.kind is Kind.ADHOC)
    response = Response(lines, mimetype="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
    return counted(response)


def result_event(run: Run, seq: int) -> Event:
    """Finds a result that a viewer has seen even if the database has not got it yet."""
    db.session.commit()
    batches = follow(this_app(), run.id, max(0, seq - 1), live=False)
    batch = next(filter(None, batches), None)
    event = _parse(seq, batch.lines[0]) if batch else {}
    if (event.get("seq"), event.get("type")) != (seq, EventType.RESULT):
        raise NotFound(f"Run {run.id} has no result {seq}.")
    return event


def _lines(batches: Iterator[Batch | None], with_output: bool) -> Iterator[str]:
    yield "[]\n"
    outputs_sent: set[str] = set()
    for batch in with_heartbeats(batches):
        events = []
        for seq, line in enumerate(batch.lines, batch.first_seq) if batch else []:
            event = _parse(seq, line)
            wanted = _ALWAYS + _FIELDS.get(event["type"], ())
            events.append({name: event[name] for name in wanted if name in event})
            if with_output and event["type"] == EventType.RESULT:
                events[-1] |= _output(event, outputs_sent)
        yield json.dumps(events, separators=(",", ":")) + "\n"
        time.sleep(0)  # A long history must not keep the other requests waiting.


def _output(event: Event, sent: set[str]) -> Event:
    """What groups hosts with the same output; the text itself goes out only once."""
    text = comparable_output(event["result"])
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
    if digest in sent:
        return {"digest": digest}
    sent.add(digest)
    ending = "\n…" if len(text) > _EXCERPT_CHARACTERS else ""
    return {"digest": digest, "excerpt": text[:_EXCERPT_CHARACTERS] + ending}


def _parse(seq: int, line: bytes) -> Event:
    try:
        event: Event = json.loads(line.decode())
    except ValueError:
        event = json.loads(damaged(seq))
    return event
