"""The engine's threads that wait for the broker, so that its main loop never does."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from kombu.exceptions import KombuError
from redis import RedisError

from webapp.admin.nodes.node_list import REWRITE_SECONDS, NodeOut, Roster, roster_file
from webapp.core.settings import settings, this_app
from webapp.core.storage.database import now
from webapp.engine.broker.connection import SERVER, Broker
from webapp.engine.broker.messages import BEAT_SECONDS, JobOffer, Message, Orders

log = logging.getLogger(__name__)


class MessageHandler(Protocol):
    def hear(self, messages: list[Message], seconds: float) -> bool: ...

    def due_orders(self) -> list[Orders]: ...

    def due_offer(self) -> JobOffer | None: ...

    def show_nodes(self) -> list[NodeOut]: ...


class Link:
    def __init__(self, broker: Broker, handler: MessageHandler) -> None:
        self._broker = broker
        self._handler = handler
        self._orders_due, self._offers_due = threading.Event(), threading.Event()
        self.tell_soon, self.offer_soon = self._orders_due.set, self._offers_due.set
        self._shown: object = None
        self._shown_at = 0.0

    def start(self) -> None:
        app = this_app()

        def repeat(step: Callable[[], None]) -> None:
            with app.app_context():
                while True:
                    try:
                        step()
                    except (RedisError, KombuError) as error:
                        self._broker.note(error)
                        time.sleep(BEAT_SECONDS / 2)
                    except Exception:
                        log.exception("The link to the nodes failed, and will be tried again")
                        time.sleep(BEAT_SECONDS)

        # A large job takes a while, and must not hold up a cancel.
        for step in (self._listen, self._send_orders, self._send_offers):
            threading.Thread(target=repeat, args=(step,), daemon=True).start()

    def _listen(self) -> None:
        try:
            began_at = time.monotonic()
            messages, ids = self._broker.receive(SERVER)
            # A longer wait was the broker's standstill, or our own, and not a node's silence.
            seconds = min(time.monotonic() - began_at, 1.2 * BEAT_SECONDS)
            has_news = self._handler.hear(messages, seconds) or self._broker.trouble
            self._broker.trim(SERVER, ids)
            self._broker.note(None)
            if has_news:
                settings().paths.wake_engine()
        finally:
            with suppress(OSError):
                self._write_roster()

    def _send_orders(self) -> None:
        self._orders_due.wait()
        self._orders_due.clear()
        for orders in self._handler.due_orders():
            self._broker.tell_node(orders)

    def _send_offers(self) -> None:
        self._offers_due.wait()
        self._offers_due.clear()
        while offer := self._handler.due_offer():
            try:
                self._broker.send_offer(offer)
            except (RedisError, KombuError) as error:  # Perhaps only this one is too large.
                log.warning("A job could not be sent, and will be offered again: %s", error)

    def _write_roster(self) -> None:
        nodes, trouble = self._handler.show_nodes(), self._broker.trouble
        gist = (trouble, [(each.id, each.status, each.queues, each.runs) for each in nodes])
        if gist != self._shown or time.monotonic() - self._shown_at > REWRITE_SECONDS:
            roster = Roster(nodes=nodes, broker_trouble=trouble, written_at=now())
            # Not synced to the disk: this thread also brings the events.
            draft = roster_file().with_suffix(".new")
            draft.write_text(roster.model_dump_json())
            draft.replace(roster_file())
            self._shown, self._shown_at = gist, time.monotonic()
