import json

from flask import Response, request
from pydantic import ConfigDict, Field

from webapp.core.reading.fields import Schema, validate
from webapp.core.settings import this_app
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Api, Out, Time, answers, no_content
from webapp.core.web.paging import AfterKey, Key, Page, next_page
from webapp.core.web.permissions import Permission, requires
from webapp.runs.find import get_run
from webapp.runs.results import PAGE_BYTES
from webapp.runs.stream.follow import follow
from webapp.runs.stream.responses import EVENT_STREAM, TEXT, check_room, event_stream, log_stream

api = Api("stream")


class StreamQuery(Schema):
    after: Key = Field(0, description="Start after this event. `Last-Event-ID` wins over it.")


class LogQuery(Schema):
    color: bool = Field(False, description="Keep the colours.")
    follow: bool = Field(False, description="Go on to the run's end.")


class EventOut(Out):
    """Each type of event adds its own fields."""

    model_config = ConfigDict(extra="allow")

    seq: int
    type: str
    time: Time
    text: str


@api.get("/runs/<int:run_id>/stream")
@requires(Permission.READ_RUNS)
@answers({200: EVENT_STREAM, 204: None})
def stream(run_id: int, query: StreamQuery) -> Response:
    """Watch a run as Server-Sent Events."""
    run = get_run(run_id)
    if last_seen := request.headers.get("Last-Event-ID"):
        query = validate(StreamQuery, {"after": last_seen}, "Last-Event-ID")
    if run.status.ended and query.after >= run.last_seq:
        return no_content()  # Stops a browser from reconnecting.
    check_room()
    return event_stream(run_id, query.after)


@api.get("/runs/<int:run_id>/events")
@requires(Permission.READ_RUNS)
@answers({200: Page[EventOut]})
def events(run_id: int, query: AfterKey) -> Response:
    """List a run's events so far."""
    get_run(run_id)
    db.session.commit()
    lines: list[bytes] = []
    size, more = 0, None
    batches = follow(this_app(), run_id, query.after, live=False)
    for line in (line for batch in batches if batch for line in batch.lines):
        if len(lines) == query.per_page or size > PAGE_BYTES:
            more = next_page(after=query.after + len(lines))
            break
        lines.append(line)
        size += len(line)
    body = b'{"items":[%b],"next":%b}\n' % (b",".join(lines), json.dumps(more).encode())
    return Response(body, mimetype="application/json")


@api.get("/runs/<int:run_id>/log")
@requires(Permission.READ_RUNS)
@answers({200: TEXT})
def log(run_id: int, query: LogQuery) -> Response:
    """Read a run's log as a terminal would show it."""
    get_run(run_id)
    if query.follow:
        check_room()
    return log_stream(run_id, query.color, query.follow)
