"""The engine's entry point and main loop."""

import logging
import os
import select
import sys

import sqlalchemy as sa

from webapp import features
from webapp.background import caught_up
from webapp.bootstrap import configure_logging, create_base_app
from webapp.engine.active import ActiveRuns
from webapp.engine.dispatch import dispatch
from webapp.engine.executors import LocalExecutor
from webapp.engine.routing import Router
from webapp.engine.side_jobs import SideJobs
from webapp.rundir import fifo
from webapp.settings import load_settings, settings
from webapp.storage.database import db

log = logging.getLogger(__name__)

_BUSY_SECONDS = 0.1
_IDLE_SECONDS = 2.0
_PAUSE_AFTER_FAULT = 0.5


def main() -> None:
    """The web process passes on the engine's lock, and a pipe on standard input that closes when
    it exits."""
    os.set_inheritable(int(sys.argv[1]), False)
    configure_logging()
    app = create_base_app(load_settings())
    for chores in features.collect("chores"):
        for chore in chores:
            chore.start(app)
    with app.app_context():
        _serve()
    # Runs go on, and the next engine takes them up. Nothing here needs a clean end.
    os._exit(0)


def _serve() -> None:
    local = LocalExecutor()
    router = Router(local)
    active, side_jobs = ActiveRuns(router), SideJobs(router)
    bell = fifo.listen(settings().paths.engine_bell)
    log.info("The engine is up")
    woken = True
    while True:
        wait = _BUSY_SECONDS
        try:
            router.advance()
            woken |= active.advance()
            if woken:
                active.pass_on_requests()
                dispatch(active, router)
            side_jobs.advance()
            local.keep_spares()
            (caught_up.clear if active.is_behind else caught_up.set)()
            if active.is_behind:
                wait = 0
            elif not (active.runs or side_jobs.running or local.wants_spare):
                wait = _IDLE_SECONDS
            woken = False
        except Exception as error:
            is_passing = isinstance(error, sa.exc.OperationalError | OSError)
            log.error("The engine cannot go on for now: %s", error, exc_info=not is_passing)
            wait, woken = _PAUSE_AFTER_FAULT, True
        finally:
            db.session.close()

        poll = select.poll()
        for source in (sys.stdin.fileno(), bell, *local.channels):
            poll.register(source, select.POLLIN)
        ready = {descriptor for descriptor, _ in poll.poll(wait * 1000)}
        if sys.stdin.fileno() in ready:
            return
        local.read_channels(ready)
        woken |= bool(fifo.drain(bell)) or wait == _IDLE_SECONDS or active.is_due_a_look()
