"""One reader of each watched run's event file in this process, however many viewers share it."""

import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from flask import Flask

from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing
from webapp.rundir.events import head, read_lines, span
from webapp.rundir.vocabulary import UNENDED, EventType
from webapp.runs.models import Kind, Run
from webapp.runs.stream.batch import Batch

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.008
# Looking costs a long run more than its viewer gains by it.
_LATER_POLL_SECONDS = 0.04
_QUICK_FOR_SECONDS = 3
_ASK_DATABASE_SECONDS = 0.25
_SHARED_BYTES = 1 << 20


class Tail:
    def __init__(self, path: Path) -> None:
        self.viewers = 0
        self.changed = threading.Event()
        """Set once, at the next change. Take it before reading, so that none is missed."""
        self.stored = threading.Event()
        """Set once the database has the whole run."""
        self.pipeline_seq = 0
        """A pipeline's last event, which is in the database alone."""
        self._path = path
        self._descriptor: int | None = None
        self.size = 0
        self._ending = False
        self._recent: OrderedDict[int, tuple[int, Batch]] = OrderedDict()
        self._recent_bytes = 0

    def read(self, offset: int, seq: int) -> tuple[int, Batch] | None:
        """The events from `offset`, where number `seq` starts, and the offset after them."""
        if offset in self._recent:
            return self._recent[offset]
        if self._descriptor is None or offset >= self.size:
            return None
        lines = read_lines(self._descriptor, offset)
        # What a viewer asks for after `end` must be complete, so `end` waits for the database.
        if (
            lines
            and not self.stored.is_set()
            and head(lines[-1]) == (seq + len(lines) - 1, EventType.END)
        ):
            self._ending = True
            lines.pop()
        if not lines:
            return None
        self._recent[offset] = found = (offset + span(lines), Batch(seq, lines))
        self._recent_bytes += span(lines)
        while self._recent_bytes > _SHARED_BYTES and len(self._recent) > 1:
            start, (end, _) = self._recent.popitem(last=False)
            self._recent_bytes -= end - start
        return found

    def poll(self) -> bool:
        """Look at the file. Return whether the run seems to be ending."""
        if self._descriptor is None:
            try:
                self._descriptor = os.open(self._path, os.O_RDONLY)
            except FileNotFoundError:
                return False
        state = os.fstat(self._descriptor)
        if state.st_size != self.size:
            self.size = state.st_size
            self.notify()
        return self._ending or state.st_nlink == 0

    def notify(self) -> None:
        changed, self.changed = self.changed, threading.Event()
        changed.set()

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class Tails:
    """Polls the watched files in the background, for as long as there are viewers."""

    def __init__(self, app: Flask) -> None:
        self.open_streams = 0
        self.is_stopping: Callable[[], bool] = lambda: False
        """Open streams would hold up a graceful stop, so they end when this turns true."""
        self._app = app
        self._tails: dict[int, Tail] = {}
        self._lock = threading.Lock()
        self._watched = threading.Event()
        self._ending = threading.Event()
        self._started = False
        self._quick_until = 0.0

    @contextmanager
    def watch(self, run_id: int) -> Iterator[Tail]:
        path = self._app.config["PLAYDECK"].paths.run_dir(run_id).events
        with self._lock:
            tail = self._tails.setdefault(run_id, Tail(path))
            tail.viewers += 1
            self._quick_until = time.monotonic() + _QUICK_FOR_SECONDS
            self._watched.set()
            if not self._started:
                self._started = True
                threading.Thread(target=self._poll, daemon=True).start()
                threading.Thread(target=self._find_stored, daemon=True).start()
        try:
            yield tail
        finally:
            with self._lock:
                tail.viewers -= 1
                if not tail.viewers:
                    self._tails.pop(run_id).close()
                if not self._tails:
                    self._watched.clear()

    def _poll(self) -> None:
        while self._watched.wait():
            with self._lock:
                for tail in self._tails.values():
                    try:
                        if not tail.stored.is_set() and tail.poll():
                            self._ending.set()
                    except OSError:
                        log.exception("An event file cannot be read")
            is_quick = time.monotonic() < self._quick_until
            time.sleep(_POLL_SECONDS if is_quick else _LATER_POLL_SECONDS)

    def _find_stored(self) -> None:
        """Apart from the polling, so that a slow database never delays a live event."""
        while self._watched.wait():
            self._ending.wait(_ASK_DATABASE_SECONDS)
            self._ending.clear()
            watched = {
                run_id: tail for run_id, tail in self._tails.items() if not tail.stored.is_set()
            }
            unended = sa.select(Run.id, Run.kind, Run.last_seq).where(
                Run.id.in_(watched), Run.status.in_(UNENDED)
            )
            try:
                with context_seeing(self._app, None):
                    still_going = db.session.execute(unended).all()
            except sa.exc.SQLAlchemyError as error:
                log.warning("The state of watched runs cannot be read: %s", error)
                continue
            for run_id, kind, last_seq in still_going:
                tail = watched.pop(run_id)
                if kind is Kind.PIPELINE and tail.pipeline_seq != last_seq:
                    tail.pipeline_seq = last_seq
                    tail.notify()
            for tail in watched.values():
                tail.stored.set()
                tail.notify()


def tails_of(app: Flask) -> Tails:
    if "tails" not in app.extensions:
        app.extensions["tails"] = Tails(app)
    tails: Tails = app.extensions["tails"]
    return tails
