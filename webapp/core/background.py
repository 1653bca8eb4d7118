"""Work that features give the engine to do, off its main loop, where it may block."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from flask import Flask

from webapp.core.settings import this_app
from webapp.core.storage.sight import context_seeing

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAULT = 2.0

caught_up = threading.Event()
"""Clear while the engine has a backlog of events to store. A heavy chore gives way to that."""
caught_up.set()


@dataclass(frozen=True)
class Chore:
    """`work` is called in an application context, again and again, in a thread of its own."""

    name: str
    every: float
    work: Callable[[], object]

    def start(self, app: Flask) -> None:
        def repeat() -> None:
            while True:
                _attempt(app, self.name, self.work)
                time.sleep(self.every)

        threading.Thread(target=repeat, name=self.name, daemon=True).start()


class EachInParallel:
    """Does slow work for several ids at once, but never twice at once for the same id."""

    def __init__(self, name: str, work: Callable[[int], None], threads: int) -> None:
        self._name = name
        self._work = work
        self._threads = threads
        self._busy: set[int] = set()
        self._room = threading.Condition()

    def start(self, ids: Iterable[int]) -> None:
        """Start on as many as there is room for. The caller offers the rest again later."""
        app = this_app()
        for each in ids:
            if each not in self._busy and len(self._busy) < self._threads:
                self._busy.add(each)
                threading.Thread(target=self._do, args=(app, each), daemon=True).start()

    def start_all(self, ids: Iterable[int]) -> None:
        """Start on each as soon as there is room for it."""
        for each in ids:
            with self._room:
                self._room.wait_for(lambda: len(self._busy) < self._threads)
            self.start([each])

    def _do(self, app: Flask, each: int) -> None:
        try:
            _attempt(app, f"{self._name} {each}", lambda: self._work(each))
        finally:
            with self._room:
                self._busy.discard(each)
                self._room.notify()


def _attempt(app: Flask, name: str, work: Callable[[], object]) -> None:
    try:
        with context_seeing(app, None):
            work()
    except Exception:
        log.exception("The %s failed, and will be tried again", name)
        time.sleep(_PAUSE_AFTER_FAULT)
