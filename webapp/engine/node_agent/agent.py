"""The node's main loop: hold jobs, start them when the server says go, and report.

A job starts at most once because its folder is made first, and stays until the server has
forgotten its token, after which the server never says go for it again.
"""

import logging
import os
import queue
import secrets
import select
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from redis import RedisError

from webapp import __version__
from webapp.common import fifo
from webapp.core.settings import settings
from webapp.engine.broker.connection import SERVER, Broker
from webapp.engine.broker.messages import (
    BEAT_SECONDS,
    Events,
    Files,
    Heartbeat,
    JobOffer,
    Message,
    Orders,
)
from webapp.engine.executors import LocalExecutor, settle_if_lost
from webapp.engine.node_agent.relay import Relay
from webapp.rundir.job import Job
from webapp.rundir.layout import BUNDLE, RunDir

log = logging.getLogger(__name__)

_BUSY_SECONDS = 0.05
_LONELY_SECONDS = 15


class Agent:
    def __init__(self, broker: Broker, node_id: str, name: str, queues: list[str]) -> None:
        self._broker = broker
        self._id, self._name, self._queues = node_id, name, queues
        self._local = LocalExecutor()
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._wakeup, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._held: dict[str, tuple[str, JobOffer]] = {}
        """By token: its ticket, and its offer, which is never on the disk."""
        self._relays: dict[str, Relay] = {}
        self._last_report: list[bytes] = []
        self._report_at = 0.0
        self._heard_at: float | None = time.monotonic()
        self._is_leaving = False

    def take(self, message: Message | None) -> None:
        """For any thread."""
        if isinstance(message, JobOffer | Orders) and message.node == self._id:
            self._inbox.put(message)
            self._wake()
        else:
            log.warning("Refused a job that the server did not seal for this node")

    def leave(self) -> None:
        self._is_leaving = True
        self._wake()

    def serve(self) -> None:
        self._relays = {path.name: Relay(RunDir(path)) for path in settings().paths.runs.iterdir()}
        threading.Thread(target=self._listen, daemon=True).start()
        while not self._is_leaving:
            try:
                self._work()
                self._send()
                wait = _BUSY_SECONDS if self._relays else self._report_at - time.monotonic()
            except (RedisError, OSError) as error:
                if isinstance(error, RedisError):
                    self._broker.note(error)
                else:
                    log.error("The node cannot go on for now: %s", error)
                wait = BEAT_SECONDS
            ready, _, _ = select.select([self._wakeup, *self._local.channels], [], [], max(wait, 0))
            self._local.read_channels(set(ready))
            fifo.drain(self._wakeup)
        log.info("The node stops. Its runs go on, and its next start takes them up")
        with suppress(RedisError):
            self._report()

    def _listen(self) -> None:
        while True:
            try:
                messages, ids = self._broker.receive(self._id)
                for message in messages:
                    self.take(message)
                self._broker.trim(self._id, ids)
            except RedisError as error:
                self._broker.note(error)
                time.sleep(BEAT_SECONDS / 2)

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._waker, b".")

    def _work(self) -> None:
        while not self._inbox.empty():
            match self._inbox.get():
                case JobOffer(token=token) as offer if token not in {*self._held, *self._relays}:
                    self._held[token] = (secrets.token_hex(16), offer)
                    self._report_at = 0
                case Orders() as orders:
                    self._obey(orders)
        for token, relay in list(self._relays.items()):
            if not relay.is_settled and not self._local.is_alive(relay.directory):
                lost = f"The run's worker on node {self._name} was killed, or never started."
                settle_if_lost(self._local, relay.directory, lost)
                relay.is_settled = True
            if relay.is_settled and relay.is_unwanted:
                relay.directory.remove()
                del self._relays[token]

    def _obey(self, orders: Orders) -> None:
        if self._heard_at is None:
            log.info("The server answers")
        self._heard_at = time.monotonic()
        for token in orders.forget:
            self._held.pop(token, None)
        for token, (ticket, offer) in list(self._held.items()):
            if orders.go.get(token) == ticket:
                del self._held[token]
                self._start(offer)
        for token, relay in self._relays.items():
            relay.is_unwanted |= token in orders.forget
            if token in orders.stored:
                relay.note_stored(orders.stored[token])
                relay.files.note_stored(orders.stored_files.get(token, 0))
            if not relay.is_settled and (relay.is_unwanted or token in orders.cancel):
                self._local.cancel(relay.directory)
            elif token in orders.answers:
                # A worker ignores an answer that it gets twice.
                self._local.answer(relay.directory, *orders.answers[token])
            if token in orders.halts:
                self._local.halt(relay.directory, orders.halts[token])

    def _start(self, offer: JobOffer) -> None:
        directory, events = RunDir(settings().paths.runs / offer.token), offer.events.encode()
        # The folder appears whole, or not at all.
        draft = RunDir(settings().paths.side_jobs / "arriving")
        draft.remove()
        draft.create()
        draft.events.write_bytes(events)
        if offer.bundle:
            (draft.path / BUNDLE).write_bytes(offer.bundle)
        draft.path.rename(directory.path)
        self._relays[offer.token] = Relay(directory, len(events))
        log.info("job=%s starts", offer.token)
        job = replace(Job.from_json(offer.job), node_id=self._id, node_name=self._name)
        if job.project and job.project.cache:
            job.project.cache = str(settings().paths.project_caches / Path(job.project.cache).name)
        self._local.start(directory, job)

    def _send(self) -> None:
        if time.monotonic() >= self._report_at:
            self._report()
        for token, relay in self._relays.items():
            for offset, lines in () if relay.is_unwanted else relay.files.unsent():
                self._broker.tell_server(Files(self._id, token, offset, lines))
            for offset, lines in relay.unsent():
                self._broker.tell_server(Events(self._id, token, offset, lines))

    def _report(self) -> None:
        report = Heartbeat(
            node=self._id,
            name=self._name,
            version=__version__,
            queues=self._queues,
            slots=settings().max_runs,
            load=os.getloadavg()[0],
            cores=os.cpu_count() or 1,
            tickets={token: ticket for token, (ticket, _) in self._held.items()},
            started=list(self._relays),
            is_leaving=self._is_leaving,
        )
        # Each replaces the last, so that they do not pile up while the server is away.
        self._broker.trim(SERVER, self._last_report)
        self._last_report = [self._broker.tell_server(report)]
        self._report_at = time.monotonic() + BEAT_SECONDS
        self._broker.note(None)
        if self._heard_at and time.monotonic() - self._heard_at > _LONELY_SECONDS:
            log.warning("No server answers. Is it up, with the same PLAYDECK_NODE_SECRET?")
            self._heard_at = None
