"""The engine's entry point and main loop."""

import logging
import os
import select
import sys
import time

import sqlalchemy as sa

from webapp import features
from webapp.accounts.sandbox_need import sandbox_is_on
from webapp.common import fifo
from webapp.core.background import caught_up
from webapp.core.bootstrap import configure_logging, create_base_app
from webapp.core.settings import load_settings, settings
from webapp.core.storage.database import db
from webapp.engine.active import ActiveRuns
from webapp.engine.dispatch import dispatch
from webapp.engine.executors import LocalExecutor
from webapp.engine.pipelines import Pipelines
from webapp.engine.routing import Router
from webapp.engine.side_jobs import SideJobs

log = logging.getLogger(__name__)

_BUSY_SECONDS = 0.1
# Larger batches cost less for each result. A run's end wakes the engine anyway.
_STEADY_SECONDS = 0.4
_STEADY_AFTER = 5.0
_PIPELINE_SECONDS = 0.03
_IDLE_SECONDS = 2.0
_PAUSE_AFTER_FAULT = 0.5


def main() -> None:
    """The web process passes on the engine's lock, and a pipe on standard input that closes when
    it exits."""
    os.set_inheritable(int(sys.argv[1]), False)
    configure_logging()
    features.load()
    app = create_base_app(load_settings())
    for chores in features.collect("chores"):
        for chore in chores:
            chore.start(app)
    with app.app_context():
        _serve()
    # Runs go on, and the next engine takes them up. Nothing here needs a clean end.
    os._exit(0)


def _serve() -> None:
    local = LocalExecutor(sandbox_is_on() or None)
    router = Router(local)
    active, side_jobs = ActiveRuns(router), SideJobs(router)
    pipelines = Pipelines()
    wakeup = fifo.listen(settings().paths.engine_wakeup)
    log.info("The engine is up")
    woken, is_curious, woken_at = True, False, time.monotonic()
    while True:
        wait = _BUSY_SECONDS
        try:
            router.advance()
            woken |= active.advance()
            if woken:
                active.pass_on_requests()
                is_curious = dispatch(active, router)
            pipelines.advance(woken)
            side_jobs.advance()
            if active.is_behind:
                caught_up.clear()
            else:
                caught_up.set()
            if active.is_behind:
                wait = 0
            elif pipelines.are_due:
                wait = _PIPELINE_SECONDS
            elif not (active.runs or side_jobs.running):
                wait = _IDLE_SECONDS
            elif not side_jobs.running and time.monotonic() - woken_at > _STEADY_AFTER:
                wait = _STEADY_SECONDS
            woken = is_curious
        except Exception as error:
            is_passing = isinstance(error, sa.exc.OperationalError | OSError)
            log.error("The engine cannot go on for now: %s", error, exc_info=not is_passing)
            wait, woken = _PAUSE_AFTER_FAULT, True
        finally:
            db.session.close()

        poll = select.poll()
        for source in (sys.stdin.fileno(), wakeup, *local.channels):
            poll.register(source, select.POLLIN)
        ready = {descriptor for descriptor, _ in poll.poll(wait * 1000)}
        if sys.stdin.fileno() in ready:
            return
        local.read_channels(ready)
        if wakeup in ready:
            woken_at = time.monotonic()
        woken |= bool(fifo.drain(wakeup)) or wait == _IDLE_SECONDS or active.is_due_a_look()
