"""Choosing a node for each job, and following it there.

A job is offered to one node, which holds it and asks to start. Until the server has said go, the
job can be offered elsewhere; after that, never. So nothing that the broker repeats runs it twice.
"""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress

from webapp.engine.executors import LocalExecutor
from webapp.engine.remote.errand import ORDER, Errand
from webapp.engine.remote.fleet import SILENT_SECONDS, Fleet
from webapp.engine.remote.link import Link
from webapp.nodes.broker import Broker
from webapp.nodes.messages import Events, Message, Orders, Parcel, Report
from webapp.nodes.roster import NodeOut, NodeStatus, read_roster
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import Reason, Status
from webapp.settings import settings

log = logging.getLogger(__name__)

_FIRST_REPEAT_SECONDS = 3.0
_LAST_REPEAT_SECONDS = 60.0
_MOST_OFFERS = 8


class NodeExecutor:
    """The engine's loop and the link's threads both call it, and neither waits for the other's
    input or output to the broker."""

    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        self._broker = Broker(settings())
        self._fleet = Fleet(settings().node_timeout, read_roster().nodes)
        self._lock = threading.RLock()
        self._to_tell: set[str] = set()
        # All of them before any node is heard, since a node is told to forget what we do not know.
        folders = (settings().paths.runs, settings().paths.side_jobs)
        self._errands: dict[RunDir, Errand] = {}
        for directory in (RunDir(path) for folder in folders for path in folder.iterdir()):
            with suppress(FileNotFoundError, NotADirectoryError):
                if directory.path.suffix == "" and (directory.path / ORDER).exists():
                    self._errands[directory] = Errand(directory, self._broker.seal)
        self._link = Link(self._broker, self)
        self._link.start()

    def owns(self, directory: RunDir) -> bool:
        return directory in self._errands

    def start(self, directory: RunDir, job: Job) -> None:
        with self._lock:
            if not self.owns(directory):
                errand = Errand.create(directory, job, self._broker.seal)
                self._errands[directory] = errand
                self._advance(errand)

    def cancel(self, directory: RunDir) -> None:
        with self._lock:
            errand = self._errands[directory]
            errand.cancel()
            self._tell(errand.node_id)
            self._advance(errand)

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        with self._lock:
            errand = self._errands[directory]
            errand.keep_answer(prompt_id, answer)
            self._tell(errand.node_id)
        return True

    def is_alive(self, directory: RunDir) -> bool:
        return not self._errands[directory].has_ended

    def clean_up_lost(self, directory: RunDir) -> None:
        """The node does that, when it is told to forget the job."""

    def obstacle(self, queue: str, kept: int = 0) -> Reason | None:
        with self._lock:
            if self._broker.trouble or not self._fleet.serving(queue):
                return Reason.NO_NODE
            taken = self._taken_slots()
            free = sum(max(0, node.slots - taken[node.node]) for node in self._fleet.serving(queue))
            return None if free > kept else Reason.NO_SLOT

    def advance(self) -> None:
        with self._lock:
            for directory, errand in list(self._errands.items()):
                try:
                    self._advance(errand)
                except OSError as error:  # Trouble with one job must not hold up the others.
                    if directory.path.exists():
                        log.error("%s cannot go on for now: %s", directory.path, error)
                if not directory.path.exists():
                    errand.writer.close()
                    del self._errands[directory]
                    self._tell(errand.node_id)

    def hear(self, messages: list[Message], seconds: float) -> bool:
        """Take what came in `seconds` of listening. True if the engine has something to do."""
        with self._lock:
            self._fleet.clock += seconds
            by_token = {errand.token: errand for errand in self._errands.values()}
            has_news = False
            for message in messages:
                with suppress(OSError):  # On a full disk, say. The node will tell us again.
                    if isinstance(message, Report):
                        has_news |= self._fleet.status_of(message.node) is not NodeStatus.UP
                        self._take_report(message)
                    elif isinstance(message, Events):
                        self._fleet.hear(message.node)
                        errand = by_token.get(message.token)
                        if errand and errand.is_committed:
                            errand.store(message)
                            errand.listed_at = self._fleet.clock
                            has_news |= errand.has_ended
                self._tell(message.node)
            return has_news

    def due_orders(self) -> list[Orders]:
        with self._lock:
            due, self._to_tell = self._to_tell & self._fleet.nodes.keys(), set()
            return [self._orders_for(self._fleet.nodes[node_id].report) for node_id in due]

    def due_parcel(self) -> Parcel | None:
        """The next job that its node should have by now, and does not."""
        with self._lock:
            for errand in self._errands.values():
                if errand.offer_at <= self._fleet.clock and self._is_undelivered(errand):
                    patience = _FIRST_REPEAT_SECONDS * 2**errand.offers
                    errand.offer_at = self._fleet.clock + min(patience, _LAST_REPEAT_SECONDS)
                    errand.offers += 1
                    return errand.parcel()
        return None

    def show_nodes(self) -> list[NodeOut]:
        with self._lock:
            runs: dict[str, list[int]] = {}
            for errand in self._errands.values():
                if errand.run_id and not errand.has_ended:
                    runs.setdefault(errand.node_id, []).append(errand.run_id)
            return self._fleet.show(runs, is_in_touch=not self._broker.trouble)

    def _advance(self, errand: Errand) -> None:
        if errand.has_ended:
            return
        if errand.offers > _MOST_OFFERS and errand.may_go:
            name = self._fleet.name_of(errand.node_id)
            message = f"Node {name} is up, but has not taken the job. See its log and the server's."
            errand.end(Status.ERROR, Reason.WORKER_LOST, message)
            return
        if errand.is_committed:
            self._watch(errand)
            return
        if errand.is_packing or (errand.needs_packing and self._may_pack(errand)):
            errand.pack(self._local)
        if errand.has_ended or errand.is_packing:
            # Its slot is kept meanwhile. Its events must not change until they are all copied.
            if not errand.has_ended and not errand.node_id:
                errand.assign(self._choose(errand))
        elif errand.is_canceled:
            errand.end(Status.CANCELED, Reason.USER, "The run was canceled.")
        else:
            self._place(errand)

    def _may_pack(self, errand: Errand) -> bool:
        packing = sum(each.is_packing for each in self._errands.values())
        return not errand.is_canceled and packing < settings().max_runs

    def _watch(self, errand: Errand) -> None:
        # A node may report and yet have lost the job's folder.
        is_missing = errand.has_run and self._fleet.is_overdue(errand.listed_at)
        if is_missing or self._fleet.status_of(errand.node_id) is NodeStatus.DOWN:
            message = (
                f"Node {self._fleet.name_of(errand.node_id)} has not reported on this run in time "
                "(PLAYDECK_NODE_TIMEOUT). The run may have gone further than its events show."
            )
            errand.end(Status.ERROR, Reason.WORKER_LOST, message)

    def _place(self, errand: Errand) -> None:
        if not errand.node_id or self._fleet.status_of(errand.node_id) is not NodeStatus.UP:
            errand.assign("")
            errand.assign(self._choose(errand))
        if errand.node_id and not self._broker.trouble:
            errand.waits_for = None
            self._link.offer_soon()
        elif errand.needs_packing:
            return
        elif errand.run_id:
            errand.assign("")
            errand.wait(self.obstacle(errand.job.queue or "") or Reason.NO_SLOT)
        elif time.monotonic() - errand.began_at > SILENT_SECONDS:
            why = "the broker cannot be reached" if self._broker.trouble else "none is up"
            message = f"This needs a node that serves the queue {errand.job.queue}, and {why}."
            errand.end(Status.ERROR, Reason.NO_NODE, message)

    def _choose(self, errand: Errand) -> str:
        queue, wanted = errand.job.queue or "", errand.job.node_id
        if errand.run_id:
            return self._emptiest(queue)
        # A side job takes no run's slot.
        serving = [node.node for node in self._fleet.serving(queue)]
        if wanted and self._fleet.status_of(wanted) is not NodeStatus.DOWN:
            return wanted if wanted in serving else ""
        return self._emptiest(queue) or next(iter(serving), "")

    def _taken_slots(self) -> Counter[str]:
        return Counter(e.node_id for e in self._errands.values() if e.run_id and not e.has_ended)

    def _emptiest(self, queue: str) -> str:
        taken = self._taken_slots()
        with_room = [node for node in self._fleet.serving(queue) if taken[node.node] < node.slots]
        with_room.sort(key=lambda node: (taken[node.node] / node.slots, node.load / node.cores))
        return with_room[0].node if with_room else ""

    def _take_report(self, report: Report) -> None:
        self._fleet.hear(report.node, report)
        for errand in self._errands.values():
            ticket = report.tickets.get(errand.token)
            if errand.token in report.started:
                errand.listed_at = self._fleet.clock
            elif ticket and errand.node_id == report.node and errand.may_go:
                if not errand.is_committed and errand.run_id:
                    log.info("run=%d goes to node %s", errand.run_id, report.name)
                errand.commit(ticket)
        self._link.offer_soon()

    def _is_undelivered(self, errand: Errand) -> bool:
        if not errand.may_go or self._fleet.status_of(errand.node_id) is not NodeStatus.UP:
            return False
        report = self._fleet.nodes[errand.node_id].report
        is_there = errand.token in report.tickets or errand.token in report.started
        return not is_there and not errand.needs_packing and errand.directory.path.exists()

    def _orders_for(self, report: Report) -> Orders:
        orders = Orders(report.node)
        for errand in self._errands.values():
            if errand.node_id == report.node:
                errand.add_to(orders)
        orders.forget = [t for t in (*report.tickets, *report.started) if t not in orders.stored]
        return orders

    def _tell(self, node_id: str) -> None:
        self._to_tell.add(node_id)
        self._link.tell_soon()
