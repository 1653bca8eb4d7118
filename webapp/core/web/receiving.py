"""Taking in a request's whole body before any view sees it."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import current_app, request
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import RequestEntityTooLarge

from webapp.core.problems import TimedOut, TooLarge, Unreadable
from webapp.core.settings import settings
from webapp.core.storage.database import release_connection
from webapp.core.storage.off_loop import by_size
from webapp.core.web.api_blueprint import PREFIX
from webapp.core.web.permissions import View

_PIECE_BYTES = 64 << 10
_MOST_PARTS = 20_000
_CUT_SHORT = "The body was cut short or garbled on its way, so nothing was done. Send it again."


def takes_at_least(size: int) -> Callable[[View], View]:
    """Let a view's body have this many bytes, even if the setting allows fewer."""

    def declare(view: View) -> View:
        vars(view)["body_bytes"] = size
        return view

    return declare


def receive_body() -> None:
    """A body is taken whole or not at all: the end of a form may say `check=true`."""
    if not (request.content_length or "Transfer-Encoding" in request.headers):
        return
    own = getattr(current_app.view_functions[str(request.endpoint)], "body_bytes", 0)
    request.max_content_length = limit = max(own, settings().max_body_bytes)
    if (request.content_length or 0) > limit:
        raise RequestEntityTooLarge
    release_connection()
    request.stream = _read(limit)
    size = len(request.get_data())  # This keeps the bytes, which reading the form would use up.
    if request.mimetype == "multipart/form-data" or not request.path.startswith(PREFIX):
        _read_form(size)


def _read_form(size: int) -> None:
    request.max_form_parts = _MOST_PARTS
    try:
        by_size(size, getattr, request._get_current_object(), "form")  # type: ignore[attr-defined]
    except RequestEntityTooLarge:
        raise TooLarge(f"A multipart body may have {_MOST_PARTS} fields at most.") from None


def _read(limit: int) -> io.BytesIO:
    body, seconds = io.BytesIO(), settings().body_timeout
    try:
        with _patience(seconds):
            while piece := request.input_stream.read(_PIECE_BYTES):
                body.write(piece)
                if body.tell() > limit:
                    raise RequestEntityTooLarge
                if len(piece) == _PIECE_BYTES:
                    time.sleep(0)  # A quick sender would otherwise never give the others a turn.
    except TimeoutError:
        message = f"No more of the body came for {seconds} seconds (PLAYDECK_BODY_TIMEOUT)."
        raise TimedOut(f"{message} Nothing was done.") from None
    except (OSError, ParseException):
        raise Unreadable(_CUT_SHORT) from None
    if body.tell() < (request.content_length or 0):
        raise Unreadable(_CUT_SHORT)
    body.seek(0)
    return body


@contextmanager
def _patience(seconds: float) -> Iterator[None]:
    if (connection := request.environ.get("gunicorn.socket")) is None:
        yield
        return
    before = connection.gettimeout()
    connection.settimeout(seconds)
    try:
        yield
    finally:
        connection.settimeout(before)
