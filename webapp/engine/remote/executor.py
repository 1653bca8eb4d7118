"""Choosing a node for each job, and following it there.

A job is offered to one node, which holds it and asks to start. Until the server has said go, the
job can be offered elsewhere; after that, never. So nothing that the broker repeats runs it twice.
"""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress

from webapp.admin.nodes.node_list import NodeOut, NodeStatus, read_roster
from webapp.core.settings import settings
from webapp.engine.broker.connection import Broker
from webapp.engine.broker.messages import Events, Heartbeat, JobOffer, Message, Orders
from webapp.engine.executors import LocalExecutor
from webapp.engine.remote.known_nodes import SILENT_SECONDS, KnownNodes
from webapp.engine.remote.link import Link
from webapp.engine.remote.remote_job import ORDER, RemoteJob
from webapp.rundir.halt import Halt
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import Reason, Status

log = logging.getLogger(__name__)

_FIRST_REPEAT_SECONDS = 3.0
_LAST_REPEAT_SECONDS = 60.0
_MOST_OFFERS = 8


class NodeExecutor:
    """Both the engine's loop and the link's threads call this. It never talks to the broker
    itself, so its lock is never held for long."""

    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        self._broker = Broker(settings())
        self._nodes = KnownNodes(settings().node_timeout, read_roster().nodes)
        self._lock = threading.RLock()
        self._to_tell: set[str] = set()
        self.paused: set[int] = set()
        """These runs take no slot."""
        # Load every job before listening: a node is told to drop any job that we do not know.
        folders = (settings().paths.runs, settings().paths.side_jobs)
        self._jobs: dict[RunDir, RemoteJob] = {}
        for directory in (RunDir(path) for folder in folders for path in folder.iterdir()):
            with suppress(FileNotFoundError, NotADirectoryError):
                if directory.path.suffix == "" and (directory.path / ORDER).exists():
                    self._jobs[directory] = RemoteJob(directory, self._broker.seal)
        self._link = Link(self._broker, self)
        self._link.start()

    def owns(self, directory: RunDir) -> bool:
        return directory in self._jobs

    def start(self, directory: RunDir, job: Job) -> None:
        with self._lock:
            self._drop_if_cleared(directory)
            if not self.owns(directory):
                remote = RemoteJob.create(directory, job, self._broker.seal)
                self._jobs[directory] = remote
                self._advance(remote)

    def cancel(self, directory: RunDir) -> None:
        with self._lock:
            remote = self._jobs[directory]
            remote.cancel()
            self._tell(remote.node_id)
            self._advance(remote)

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        with self._lock:
            remote = self._jobs[directory]
            remote.keep_answer(prompt_id, answer)
            self._tell(remote.node_id)
        return True

    def halt(self, directory: RunDir, halt: Halt) -> None:
        with self._lock:
            if (remote := self._jobs[directory]).halt != halt:
                remote.halt = halt
                self._tell(remote.node_id)

    def is_alive(self, directory: RunDir) -> bool:
        return not self._jobs[directory].has_ended

    def clean_up_lost(self, directory: RunDir) -> None:
        """The node does that, when it is told to forget the job."""

    def obstacle(self, queue: str, kept: int = 0) -> Reason | None:
        with self._lock:
            if self._broker.trouble or not self._nodes.serving(queue):
                return Reason.NO_NODE
            taken = self._taken_slots()
            free = sum(max(0, node.slots - taken[node.node]) for node in self._nodes.serving(queue))
            return None if free > kept else Reason.NO_SLOT

    def advance(self) -> None:
        with self._lock:
            for directory, remote in list(self._jobs.items()):
                try:
                    self._advance(remote)
                except OSError as error:  # Trouble with one job must not hold up the others.
                    if directory.path.exists():
                        log.error("%s cannot go on for now: %s", directory.path, error)
                self._drop_if_cleared(directory)

    def hear(self, messages: list[Message], seconds: float) -> bool:
        """Take what came in `seconds` of listening. True if the engine has something to do."""
        with self._lock:
            self._nodes.clock += seconds
            by_token = {remote.token: remote for remote in self._jobs.values()}
            has_news = False
            for message in messages:
                with suppress(OSError):  # On a full disk, say. The node will tell us again.
                    if isinstance(message, Heartbeat):
                        has_news |= self._nodes.status_of(message.node) is not NodeStatus.UP
                        self._take_report(message)
                    elif isinstance(message, Events):
                        self._nodes.hear(message.node)
                        remote = by_token.get(message.token)
                        if remote and remote.is_committed:
                            remote.store(message)
                            remote.listed_at = self._nodes.clock
                            has_news |= remote.has_ended
                self._tell(message.node)
            return has_news

    def due_orders(self) -> list[Orders]:
        with self._lock:
            due, self._to_tell = self._to_tell & self._nodes.nodes.keys(), set()
            return [self._orders_for(self._nodes.nodes[node_id].report) for node_id in due]

    def due_offer(self) -> JobOffer | None:
        """The next job that its node should have by now, and does not."""
        with self._lock:
            for remote in self._jobs.values():
                if remote.offer_at <= self._nodes.clock and self._is_undelivered(remote):
                    patience = _FIRST_REPEAT_SECONDS * 2**remote.offers
                    remote.offer_at = self._nodes.clock + min(patience, _LAST_REPEAT_SECONDS)
                    remote.offers += 1
                    return remote.offer()
        return None

    def show_nodes(self) -> list[NodeOut]:
        with self._lock:
            runs: dict[str, list[int]] = {}
            for remote in self._jobs.values():
                if remote.run_id and not remote.has_ended:
                    runs.setdefault(remote.node_id, []).append(remote.run_id)
            return self._nodes.show(runs, is_in_touch=not self._broker.trouble)

    def _drop_if_cleared(self, directory: RunDir) -> None:
        if not (directory.path / ORDER).exists() and (remote := self._jobs.pop(directory, None)):
            remote.writer.close()
            self._tell(remote.node_id)

    def _advance(self, remote: RemoteJob) -> None:
        if remote.has_ended:
            return
        if remote.offers > _MOST_OFFERS and remote.may_go:
            name = self._nodes.name_of(remote.node_id)
            message = f"Node {name} is up, but has not taken the job. See its log and the server's."
            remote.end(Status.ERROR, Reason.WORKER_LOST, message)
            return
        if remote.is_committed:
            self._watch(remote)
            return
        if remote.is_packing or (remote.needs_packing and self._may_pack(remote)):
            remote.pack(self._local)
        if remote.has_ended or remote.is_packing:
            # Reserve a node's slot while the project is packed. `_place` would add an event, which
            # must wait until the packer's own events have been copied.
            if not remote.has_ended and not remote.node_id:
                remote.assign(self._choose(remote))
        elif remote.is_canceled:
            remote.end(Status.CANCELED, Reason.USER, "The run was canceled.")
        else:
            self._place(remote)

    def _may_pack(self, remote: RemoteJob) -> bool:
        packing = sum(each.is_packing for each in self._jobs.values())
        return not remote.is_canceled and packing < settings().max_runs

    def _watch(self, remote: RemoteJob) -> None:
        # A node may report and yet have lost the job's folder.
        is_missing = remote.has_run and self._nodes.is_overdue(remote.listed_at)
        if is_missing or self._nodes.status_of(remote.node_id) is NodeStatus.DOWN:
            message = (
                f"Node {self._nodes.name_of(remote.node_id)} has not reported on this run in time "
                "(PLAYDECK_NODE_TIMEOUT). The run may have gone further than its events show."
            )
            remote.end(Status.ERROR, Reason.WORKER_LOST, message)

    def _place(self, remote: RemoteJob) -> None:
        if not remote.node_id or self._nodes.status_of(remote.node_id) is not NodeStatus.UP:
            remote.assign("")
            remote.assign(self._choose(remote))
        if remote.node_id and not self._broker.trouble:
            remote.waits_for = None
            self._link.offer_soon()
        elif remote.needs_packing:
            return
        elif remote.run_id:
            remote.assign("")
            remote.wait(self.obstacle(remote.job.queue or "") or Reason.NO_SLOT)
        elif time.monotonic() - remote.began_at > SILENT_SECONDS:
            why = "the broker cannot be reached" if self._broker.trouble else "none is up"
            message = f"This needs a node that serves the queue {remote.job.queue}, and {why}."
            remote.end(Status.ERROR, Reason.NO_NODE, message)

    def _choose(self, remote: RemoteJob) -> str:
        queue, wanted = remote.job.queue or "", remote.job.node_id
        if remote.run_id:
            return self._emptiest(queue)
        # A side job takes no run's slot.
        serving = [node.node for node in self._nodes.serving(queue)]
        if wanted and self._nodes.status_of(wanted) is not NodeStatus.DOWN:
            return wanted if wanted in serving else ""
        return self._emptiest(queue) or next(iter(serving), "")

    def _taken_slots(self) -> Counter[str]:
        going = (e for e in self._jobs.values() if not (e.has_ended or e.run_id in self.paused))
        return Counter(each.node_id for each in going if each.run_id)

    def _emptiest(self, queue: str) -> str:
        taken = self._taken_slots()
        with_room = [node for node in self._nodes.serving(queue) if taken[node.node] < node.slots]
        with_room.sort(key=lambda node: (taken[node.node] / node.slots, node.load / node.cores))
        return with_room[0].node if with_room else ""

    def _take_report(self, report: Heartbeat) -> None:
        self._nodes.hear(report.node, report)
        for remote in self._jobs.values():
            ticket = report.tickets.get(remote.token)
            if remote.token in report.started:
                remote.listed_at = self._nodes.clock
            elif ticket and remote.node_id == report.node and remote.may_go:
                if not remote.is_committed and remote.run_id:
                    log.info("run=%d goes to node %s", remote.run_id, report.name)
                remote.commit(ticket)
        self._link.offer_soon()

    def _is_undelivered(self, remote: RemoteJob) -> bool:
        if not remote.may_go or self._nodes.status_of(remote.node_id) is not NodeStatus.UP:
            return False
        report = self._nodes.nodes[remote.node_id].report
        is_there = remote.token in report.tickets or remote.token in report.started
        return not is_there and not remote.needs_packing and remote.directory.path.exists()

    def _orders_for(self, report: Heartbeat) -> Orders:
        orders = Orders(report.node)
        for remote in self._jobs.values():
            if remote.node_id == report.node:
                remote.add_to(orders)
        orders.forget = [t for t in (*report.tickets, *report.started) if t not in orders.stored]
        return orders

    def _tell(self, node_id: str) -> None:
        self._to_tell.add(node_id)
        self._link.tell_soon()
