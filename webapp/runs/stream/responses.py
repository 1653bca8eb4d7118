"""The streaming answers: Server-Sent Events, and the log as plain text."""

import _socket
import json
import socket
import time
from collections.abc import Callable, Iterator
from itertools import takewhile

from flask import Response, request

from webapp.core.problems import Unavailable
from webapp.core.settings import settings, this_app
from webapp.core.storage.sight import current_sight
from webapp.core.web.permissions import current_actor
from webapp.rundir.events import head
from webapp.rundir.vocabulary import EventType
from webapp.runs.downloads import broken_off_if_deleted
from webapp.runs.stream.batch import Batch
from webapp.runs.stream.follow import follow as follow_run
from webapp.runs.stream.into_apply import Onward
from webapp.runs.stream.tails import tails_of
from webapp.runs.stream.viewer_access import access_of_viewer

EVENT_STREAM = "text/event-stream"
TEXT = "text/plain"

_HEARTBEAT_SECONDS = 10
_LOOK_SECONDS = 0.4
_PEEK = socket.MSG_PEEK | socket.MSG_DONTWAIT
_NO_BUFFERING = {"Cache-Control": "no-cache, no-store, no-transform", "X-Accel-Buffering": "no"}


def check_room() -> None:
    """Refuse before the server runs out of connections, where requests would hang."""
    limit = settings().max_streams
    if tails_of(this_app()).open_streams >= limit:
        raise Unavailable(
            f"{limit} streams are open already (PLAYDECK_MAX_STREAMS). Try again later."
        )


def may_go_on(run_id: int) -> Callable[[], bool]:
    """For a long answer: false once the server stops, or the asker hangs up or loses access."""
    tails = tails_of(this_app())
    viewer = access_of_viewer(current_actor())
    connection = request.environ.get("gunicorn.socket")
    look_at = 0.0

    def go_on() -> bool:
        nonlocal look_at
        # Not at every event: with hundreds of viewers, the system calls would delay the last.
        if (now := time.monotonic()) >= look_at:
            if _has_hung_up(connection):
                return False
            look_at = now + _LOOK_SECONDS
        return not tails.is_stopping() and viewer.holds(run_id)

    return go_on


def _has_hung_up(connection: socket.socket | None) -> bool:
    # Plain text has no heartbeat whose write would fail, so look at the socket itself.
    if connection is None:
        return False
    try:
        # The raw socket, since gevent's own would wait for data.
        return _socket.socket.recv(getattr(connection, "_sock", connection), 1, _PEEK) == b""
    except BlockingIOError:
        return False
    except OSError:
        return True


def with_heartbeats(batches: Iterator[Batch | None]) -> Iterator[Batch | None]:
    """Every batch, and None only after a silence that a proxy might take for a dead connection."""
    last_sent = time.monotonic()
    for batch in batches:
        if batch or time.monotonic() - last_sent > _HEARTBEAT_SECONDS:
            yield batch
            last_sent = time.monotonic()


def event_stream(run_id: int, after: int, to_the_last: bool = False) -> Response:
    batches = _batches(run_id, after, True, _onward(run_id) if to_the_last else None)

    def frames() -> Iterator[bytes]:
        yield b": connected\n\n"
        for batch in with_heartbeats(batches):
            yield batch.frames if batch else b": waiting\n\n"

    return counted(Response(frames(), mimetype=EVENT_STREAM, headers=_NO_BUFFERING))


def log_stream(run_id: int, color: bool, follow: bool, to_the_last: bool = False) -> Response:
    """With `to_the_last`, it goes on into an apply, and ends with the verdict."""
    onward = _onward(run_id) if to_the_last else None
    batches = _batches(run_id, 0, follow, onward)

    def text() -> Iterator[str]:
        yield ""  # Sends the headers, though a queued run has no text yet.
        last_line, last_text = b"", "\n"
        for batch in batches:
            if batch:
                last_line = batch.lines[-1]
                if part := batch.coloured_log if color else batch.plain_log:
                    yield (last_text := part)
        if onward:
            yield ("" if last_text.endswith("\n") else "\n") + _verdict(onward.run_id, last_line)

    whole = broken_off_if_deleted(this_app(), run_id, text())
    return counted(Response(whole, mimetype=TEXT, headers=_NO_BUFFERING))


def _onward(run_id: int) -> Onward:
    return Onward(this_app(), current_sight(), run_id)


def _batches(run_id: int, after: int, live: bool, onward: Onward | None) -> Iterator[Batch | None]:
    go_on = may_go_on(run_id)
    batches = onward.batches() if onward else follow_run(this_app(), run_id, after, live)
    return takewhile(lambda _: go_on(), batches) if live else batches


def _verdict(run_id: int, last_line: bytes) -> str:
    found = head(last_line)
    if found is None or found.type != EventType.END:
        return f"run {run_id}: the stream was closed, but the run goes on\n"
    end = json.loads(last_line)
    why = f" ({end['reason']})" if end["reason"] else ""
    why += f": {end['message']}" if end["message"] else ""
    return f"run {run_id}: {end['status']}{why}\n"


def counted(response: Response) -> Response:
    """Count an answer as an open stream until it is closed."""
    tails = tails_of(this_app())
    tails.open_streams += 1

    @response.call_on_close
    def release() -> None:
        tails.open_streams -= 1

    return response
