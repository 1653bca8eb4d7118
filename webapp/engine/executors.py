"""Where a job runs. Whichever it is, its events end up in the run's own event file."""

import os
import socket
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
from webapp.worker.starting import WorkerStarter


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
        config = settings()
        most = config.most_fork_servers if config.max_runs else 0
        self._starter = WorkerStarter(most, config.fork_server_idle)
        self._channels: dict[int, socket.socket] = {}

    def start(self, directory: RunDir, job: Job) -> None:
        # Taken here and handed over, so there is no moment at which the run looks abandoned.
        if (lock := try_lock(directory.lock)) is None:
            return
        try:
            channel = self._starter.start(directory, _for_this_machine(job), lock)
            self._channels[channel.fileno()] = channel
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
        self._starter.collect_exited()


def _for_this_machine(job: Job) -> Job:
    config = settings()
    return replace(
        job,
        known_hosts=str(config.paths.known_hosts),
        default_forks=min(config.default_forks, config.max_forks),
        **config.worker_options,
    )
