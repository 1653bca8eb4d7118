"""The engine's threads that wait for the broker, so that its main loop never does."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from kombu.exceptions import KombuError
from redis import RedisError

from webapp.nodes.broker import SERVER, Broker
from webapp.nodes.messages import BEAT_SECONDS, Message, Orders, Parcel
from webapp.nodes.roster import REWRITE_SECONDS, NodeOut, Roster, roster_file
from webapp.settings import settings, this_app
from webapp.storage.database import now

log = logging.getLogger(__name__)


class Office(Protocol):
    def hear(self, messages: list[Message], seconds: float) -> bool: ...

    def due_orders(self) -> list[Orders]: ...

    def due_parcel(self) -> Parcel | None: ...

    def show_nodes(self) -> list[NodeOut]: ...


class Link:
    def __init__(self, broker: Broker, office: Office) -> None:
        self._broker = broker
        self._office = office
        self._orders_due, self._parcels_due = threading.Event(), threading.Event()
        self.tell_soon, self.offer_soon = self._orders_due.set, self._parcels_due.set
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

        # A large parcel takes a while, and must not hold up a cancel.
        for step in (self._listen, self._send_orders, self._send_parcels):
            threading.Thread(target=repeat, args=(step,), daemon=True).start()

    def _listen(self) -> None:
        try:
            began_at = time.monotonic()
            messages, ids = self._broker.receive(SERVER)
            # A longer wait was the broker's standstill, or our own, and not a node's silence.
            seconds = min(time.monotonic() - began_at, 1.2 * BEAT_SECONDS)
            has_news = self._office.hear(messages, seconds) or self._broker.trouble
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
        for orders in self._office.due_orders():
            self._broker.tell_node(orders)

    def _send_parcels(self) -> None:
        self._parcels_due.wait()
        self._parcels_due.clear()
        while parcel := self._office.due_parcel():
            try:
                self._broker.send_parcel(parcel)
            except (RedisError, KombuError) as error:  # Perhaps only this one is too large.
                log.warning("A job could not be sent, and will be offered again: %s", error)

    def _write_roster(self) -> None:
        nodes, trouble = self._office.show_nodes(), self._broker.trouble
        gist = (trouble, [(each.id, each.status, each.queues, each.runs) for each in nodes])
        if gist != self._shown or time.monotonic() - self._shown_at > REWRITE_SECONDS:
            roster = Roster(nodes=nodes, broker_trouble=trouble, written_at=now())
            # Not synced to the disk: this thread also brings the events.
            draft = roster_file().with_suffix(".new")
            draft.write_text(roster.model_dump_json())
            draft.replace(roster_file())
            self._shown, self._shown_at = gist, time.monotonic()
