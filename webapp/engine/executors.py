"""Where a job runs. Whichever it is, its events end up in the run's own event file."""

import os
import socket
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from webapp.common.locks import is_locked, try_lock
from webapp.core.settings import settings
from webapp.rundir.events import EventWriter, end_event
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import Reason, Status
from webapp.worker.processes import kill_leftovers
from webapp.worker.scratch import PREFIX, Scratch
from webapp.worker.starting import WorkerProcess

# A new spare takes a core for a moment, which the run that has just started needs more.
_SPARE_DELAY_SECONDS = 1.0
_PAUSE_AFTER_DEAD_SPARE = 5.0


class Executor(Protocol):
    def start(self, directory: RunDir, job: Job) -> None: ...

    def cancel(self, directory: RunDir) -> None: ...

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        """False if it could not be passed on yet."""

    def is_alive(self, directory: RunDir) -> bool: ...

    def clean_up_lost(self, directory: RunDir) -> None:
        """End whatever a dead worker left running."""


def settle_if_lost(executor: Executor, directory: RunDir, message: str) -> None:
    """Give an event file its `end`, if the worker has gone without writing one."""
    with closing(EventWriter(directory.events)) as writer:
        if not writer.ended:
            executor.clean_up_lost(directory)
            writer.append(end_event(Status.ERROR, Reason.WORKER_LOST, message))


class LocalExecutor:
    """Runs each job in a detached worker on this machine."""

    def __init__(self) -> None:
        self._spares: list[WorkerProcess] = []
        self._children: list[subprocess.Popen[bytes]] = []
        self._channels: dict[int, socket.socket] = {}
        self._last_start = 0.0
        self._no_spare_until = 0.0

    def start(self, directory: RunDir, job: Job) -> None:
        # Taken here and handed over, so there is no moment at which the run looks abandoned.
        if (lock := try_lock(directory.lock)) is None:
            return
        try:
            self._drop_dead_spares()
            worker = self._spares.pop(0) if self._spares else self._spawn()
            self._channels[worker.channel.fileno()] = worker.channel
            self._last_start = time.monotonic()
            try:
                worker.give(directory, _for_this_machine(job), lock)
            except OSError:
                worker.process.kill()  # The run is then found unstarted, and queued again.
        finally:
            os.close(lock)

    def cancel(self, directory: RunDir) -> None:
        directory.cancel()

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        return directory.answer(prompt_id, answer)

    def is_alive(self, directory: RunDir) -> bool:
        return is_locked(directory.lock)

    def clean_up_lost(self, directory: RunDir) -> None:
        with suppress(FileNotFoundError):
            scratch = Scratch(Path(directory.started.read_text()))
            if scratch.path.name.startswith(PREFIX):
                kill_leftovers(scratch)
                scratch.remove()

    @property
    def channels(self) -> list[int]:
        """Descriptors that turn readable when a worker has news or has exited."""
        return list(self._channels)

    def read_channels(self, ready: set[int]) -> None:
        for descriptor in ready & self._channels.keys():
            with suppress(OSError):
                if self._channels[descriptor].recv(64):
                    continue
            self._channels.pop(descriptor).close()

    @property
    def wants_spare(self) -> bool:
        return bool(settings().max_runs) and len(self._spares) < settings().spare_workers

    def keep_spares(self) -> None:
        self._children = [child for child in self._children if child.poll() is None]
        self._drop_dead_spares()
        is_calm = not self._channels or time.monotonic() - self._last_start > _SPARE_DELAY_SECONDS
        if self.wants_spare and is_calm and time.monotonic() >= self._no_spare_until:
            self._spares.append(self._spawn())

    def _drop_dead_spares(self) -> None:
        for spare in [each for each in self._spares if each.process.poll() is not None]:
            self._spares.remove(spare)
            spare.channel.close()
            self._no_spare_until = time.monotonic() + _PAUSE_AFTER_DEAD_SPARE

    def _spawn(self) -> WorkerProcess:
        worker = WorkerProcess(preload=settings().spare_workers > 0)
        self._children.append(worker.process)
        return worker


def _for_this_machine(job: Job) -> Job:
    config = settings()
    return replace(
        job,
        known_hosts=str(config.paths.known_hosts),
        default_forks=min(config.default_forks, config.max_forks),
        **config.worker_options,
    )
