"""One job on its way to a node and back. All that must outlast the engine is in its directory."""

import json
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from webapp.core.instance import write_private
from webapp.engine.broker.messages import Events, Files, JobOffer, Orders, Seal
from webapp.engine.executors import LocalExecutor
from webapp.rundir.deferred import needed_by
from webapp.rundir.events import Event, EventWriter, end_event, head, read_lines
from webapp.rundir.halt import Halt
from webapp.rundir.job import Job, Login, Source
from webapp.rundir.layout import BUNDLE, RunDir
from webapp.rundir.vocabulary import EventType, Reason, Status

ORDER = "node-order"
"""The sealed job. A directory that has it belongs to this executor."""


class RemoteJob:
    def __init__(self, directory: RunDir, seal: Seal) -> None:
        self.directory = directory
        self.run_id = int(directory.path.name) if directory.path.name.isdigit() else None
        """None for a side job."""
        self.job = Job("")
        self.node_id = self.token = ""
        """The node that is offered the job. Once `is_committed`, no other may ever run it."""
        self.is_committed = directory.started.exists()
        self.ticket: str | None = None
        self.halt: Halt | None = None
        self.offers = 0
        self.offer_at = self.listed_at = 0.0
        """By the clock of `KnownNodes`."""
        self.waits_for: Reason | None = None
        self.began_at = time.monotonic()
        self.writer = EventWriter(directory.events)
        self.is_canceled = directory.canceled.exists()
        self._seal = seal
        self._packer = RunDir(directory.path / "packing")
        self._bundle = directory.path / BUNDLE
        self._answer_file = directory.path / "node-answer"
        self._answer: tuple[int, str] | None = None
        self._ran_marker = directory.path / "node-ran"
        self.has_run = self._ran_marker.exists()

        if self.is_committed:
            self.node_id, _, self.token = directory.started.read_text().partition("/")
        with suppress(FileNotFoundError):
            if isinstance(kept := seal.open(self._answer_file.read_bytes()), Orders):
                self._answer = kept.answers[""]
        if isinstance(order := seal.open((directory.path / ORDER).read_bytes()), JobOffer):
            self.job = Job.from_json(order.job)
        else:
            self.end(Status.ERROR, Reason.WORKER_LOST, "PLAYDECK_NODE_SECRET changed meanwhile.")

    @classmethod
    def create(cls, directory: RunDir, job: Job, seal: Seal) -> "RemoteJob":
        write_private(directory.path / ORDER, seal.close(JobOffer("", "", job.to_json(), "")))
        directory.lock.touch()
        return cls(directory, seal)

    @property
    def has_ended(self) -> bool:
        return self.writer.ended

    @property
    def may_go(self) -> bool:
        is_withdrawn = self.is_canceled and not self.is_committed
        return not (self.has_ended or self.has_run or is_withdrawn)

    def end(self, status: Status, reason: Reason, message: str) -> None:
        if not self.has_ended:
            self.writer.append(end_event(status, reason, message))

    def cancel(self) -> None:
        self.is_canceled = True
        self.directory.canceled.touch()

    def keep_answer(self, prompt_id: int, answer: str) -> None:
        self._answer = (prompt_id, answer)
        write_private(self._answer_file, self._seal.close(Orders("", answers={"": self._answer})))

    @property
    def needs_packing(self) -> bool:
        return bool(self.job.project) and not self._bundle.exists()

    @property
    def is_packing(self) -> bool:
        return self._packer.path.exists()

    def pack(self, local: LocalExecutor) -> None:
        """Take the next step. A local worker fetches and packs, and its log becomes the run's."""
        if not self.is_packing:
            self._packer.create()
            shutil.copy(self.directory.events, self._packer.events)  # It numbers on from these.
            self.began_at = time.monotonic()
            local.start(self._packer, replace(self.job, prepare_only=True, packed=True))
            return
        is_alive = local.is_alive(self._packer)
        end = self._copy_packers_events()
        if is_alive:
            if self.is_canceled:
                local.cancel(self._packer)
            return
        if end is None:
            local.clean_up_lost(self._packer)
            self.end(Status.ERROR, Reason.WORKER_LOST, "The worker that was fetching was killed.")
        elif end["status"] == Status.SUCCESSFUL:
            if self.needs_packing:
                (self._packer.path / BUNDLE).rename(self._bundle)
            self.job.spent_seconds = time.monotonic() - self.began_at
        else:
            self.end(end["status"], end["reason"], end["message"])
        self._packer.remove()

    def assign(self, node_id: str) -> None:
        """A new token, so that whichever node had the last one can never be told to go."""
        self.node_id, self.token = node_id, secrets.token_hex(12) if node_id else ""
        self.offers, self.offer_at = 0, 0.0

    def wait(self, reason: Reason) -> None:
        """Show that the run is queued again, as its node went before it could start."""
        if reason is not self.waits_for:
            self.writer.append(
                {"type": EventType.STATUS, "status": Status.QUEUED, "reason": reason}
            )
            self.waits_for = reason

    def offer(self) -> JobOffer:
        project = self.job.project and for_a_node(self.job.project)
        job = replace(self.job, project=project, inventory_project=None, packed=bool(project))
        events = self.directory.events.read_bytes().decode()
        bundle = self._bundle.read_bytes() if project else b""
        return JobOffer(self.node_id, self.token, job.to_json(), events, bundle)

    def commit(self, ticket: str) -> None:
        """The node has the offer. This reaches the disk before the node is told to go."""
        if not self.is_committed:
            self.directory.mark_started(Path(self.node_id, self.token))
            self.is_committed = True
        self.ticket = ticket

    def store(self, events: Events) -> None:
        """Skip what we have. After a gap take nothing: the node sends again from what we have."""
        if not self.has_run:
            self._ran_marker.touch()
            self.has_run = True
        if isinstance(events, Files):
            self._store_files(events)
            return
        known = self.writer.size - events.offset
        if known < 0:
            return
        for line in events.lines[known:].split(b"\n")[:-1]:
            if not self.has_ended:
                self.writer.append_line(line)

    def add_to(self, orders: Orders) -> None:
        orders.stored[self.token] = self.writer.size
        orders.stored_files[self.token] = self._size_of_pack()
        if self.is_canceled:
            orders.cancel.append(self.token)
        if self.ticket and self.may_go:
            orders.go[self.token] = self.ticket
        if self.halt:
            orders.halts[self.token] = self.halt
        if self._answer:  # Said again and again, since a worker takes it only once.
            orders.answers[self.token] = self._answer

    def _store_files(self, files: Files) -> None:
        if (known := self._size_of_pack() - files.offset) >= 0 and not self.has_ended:
            with self.directory.file_pack.open("ab") as pack:
                pack.write(files.lines[known:])

    def _size_of_pack(self) -> int:
        with suppress(FileNotFoundError):
            return self.directory.file_pack.stat().st_size
        return 0

    def _copy_packers_events(self) -> Event | None:
        """Return its `end`, which is not the run's."""
        with suppress(FileNotFoundError), self._packer.events.open("rb") as file:
            while lines := read_lines(file.fileno(), self.writer.size):
                for line in lines:
                    if head(line) == (self.writer.seq + 1, EventType.END):
                        return dict(json.loads(line))
                    self.writer.append_line(line)
        return None


def for_a_node(source: Source) -> Source:
    """It has no use for the way into the repository, but a runtime needs the way into its index."""
    kept = replace(
        source, folder=None, git_url=None, login=Login(), env={}, secrets=[], deferred={}
    )
    kept.archive = ""  # A tree travels in the bundle, as a project does.
    if source.python_requirements:
        kept.env, kept.deferred = source.env, needed_by(source.deferred, source.env)
        kept.secrets = [each for each in source.env.values() if each not in source.deferred]
    return kept
