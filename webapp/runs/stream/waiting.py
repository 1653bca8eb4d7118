"""Holding a request until something has happened."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field

from webapp.core.reading.fields import Schema
from webapp.core.settings import this_app
from webapp.core.storage.database import db
from webapp.runs.stream.follow import QUIET_SECONDS
from webapp.runs.stream.responses import (
    may_go_on,
)
from webapp.runs.stream.tails import tails_of


class WaitQuery(Schema):
    wait: Annotated[float, Field(ge=0, le=7 * 24 * 60 * 60)] | None = Field(
        None, description="Seconds to wait for the end."
    )
    fail: bool = Field(False, description="Answer 424 unless it has succeeded by then.")


def wait_for_end(run_id: int, seconds: float) -> None:
    with (
        _waiting(run_id, seconds) as time_left,
        tails_of(this_app()).watch(run_id) as tail,
    ):
        while not tail.stored.is_set() and (left := time_left()) > 0:
            tail.stored.wait(min(left, QUIET_SECONDS))


def wait_until(run_id: int, condition: Callable[[], bool], seconds: float) -> None:
    """`condition` may read the database; it is asked a few times a second."""
    with _waiting(run_id, seconds) as time_left:
        while not condition() and (left := time_left()) > 0:
            db.session.commit()
            time.sleep(min(left, QUIET_SECONDS / 2))


@contextmanager
def _waiting(run_id: int, seconds: float) -> Iterator[Callable[[], float]]:
    """A waiting request counts as a stream, and holds no database connection."""
    db.session.commit()
    tails = tails_of(this_app())
    go_on, deadline = may_go_on(run_id), time.monotonic() + seconds
    tails.open_streams += 1
    try:
        yield lambda: deadline - time.monotonic() if go_on() else 0
    finally:
        tails.open_streams -= 1
