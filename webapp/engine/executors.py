"""Where a job runs. Whichever it is, its events end up in the run's own event file."""

import os
import socket
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from webapp.common.locks import is_locked, try_lock
from webapp.common.sandbox_trial import WITHOUT_IT, why_sandbox_fails
from webapp.core import host_key_files
from webapp.core.settings import settings
from webapp.rundir.events import EventWriter, end_event
from webapp.rundir.halt import Halt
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

    def halt(self, directory: RunDir, halt: Halt) -> None: ...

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

    def __init__(self, needs_sandbox: bool | None = None) -> None:
        """`needs_sandbox` is what most jobs are expected to say."""
        config = settings()
        most = config.fork_servers if config.max_runs else 0
        usual = _for_this_machine(Job("", needs_sandbox=needs_sandbox))
        self._starter = WorkerStarter(most, config.fork_server_idle, usual)
        self._sandbox_works = False
        self._channels: dict[int, socket.socket] = {}

    def start(self, directory: RunDir, job: Job) -> None:
        # Taken here and handed over, so there is no moment at which the run looks abandoned.
        if (lock := try_lock(directory.lock)) is None:
            return
        try:
            job = _for_this_machine(job)
            if refusal := self._why_no_sandbox(job):
                with closing(EventWriter(directory.events)) as writer:
                    writer.append(end_event(Status.ERROR, Reason.NO_SANDBOX, refusal))
                return
            channel = self._starter.start(directory, job, lock)
            self._channels[channel.fileno()] = channel
        finally:
            os.close(lock)

    def _why_no_sandbox(self, job: Job) -> str | None:
        """A failure is not remembered, so that the fix takes effect without a restart."""
        if job.sandbox is None or self._sandbox_works:
            return None
        if cause := why_sandbox_fails(job.sandbox):
            where = f" on node {job.node_name}" if job.node_name else ""
            return f"This server's runs need the sandbox, but{where} {cause} {WITHOUT_IT}"
        self._sandbox_works = True
        return None

    def cancel(self, directory: RunDir) -> None:
        directory.cancel()

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        return directory.answer(prompt_id, answer)

    def halt(self, directory: RunDir, halt: Halt) -> None:
        directory.halt(halt)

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
    config, paths = settings(), settings().paths
    is_wanted = job.needs_sandbox if config.sandbox == "auto" else config.sandbox
    sandbox = config.machines_sandbox() if is_wanted and job.needs_sandbox is not False else None
    if sandbox:
        sandbox.hidden += job.hidden_paths or []
    is_apart = sandbox or job.environment
    known_hosts = host_key_files.prepare_file(paths, job.environment) if is_apart else None
    return replace(
        job,
        sandbox=sandbox,
        known_hosts=str(known_hosts or paths.known_hosts),
        default_forks=min(config.default_forks, config.max_forks),
        cache_dir=str(paths.cache),
        facts_root=str(paths.project_caches),
        async_root=str(paths.async_jobs),
    )
