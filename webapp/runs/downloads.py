"""Sending a run in pieces, so that a part never passes for the whole."""

import errno
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from flask import Flask

from webapp.core.problems import NotFound
from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing
from webapp.runs.models import Run


def broken_off_if_deleted(app: Flask, run_id: int, pieces: Iterator[str]) -> Iterator[str]:
    """The status has been sent by then. A proxy may hide the break, so the text says it too."""
    with suppress(NotFound):
        yield from pieces
    with context_seeing(app, None):
        if db.session.scalar(sa.select(Run.id).filter_by(id=run_id)):
            return
    yield f"\nrun {run_id} was deleted during the download, so this may be incomplete\n"
    raise ConnectionResetError(errno.ECONNRESET, "The run was deleted")
