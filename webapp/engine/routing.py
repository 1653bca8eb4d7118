"""One executor in front of the others: a job with a queue goes to a node, and the rest stay."""

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from webapp.accounts.sandbox_need import sandbox_is_on
from webapp.core.settings import settings
from webapp.engine.executors import Executor, LocalExecutor
from webapp.resources.projects.folders import folders_in_environments
from webapp.rundir.events import EventWriter, end_event
from webapp.rundir.halt import Halt
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.trees.storing import with_archive

if TYPE_CHECKING:
    from webapp.engine.remote.executor import NodeExecutor


class Router:
    def __init__(self, local: LocalExecutor) -> None:
        self._local = local
        self._nodes: NodeExecutor | None = None
        if settings().broker_url:
            # Only now, as it brings Celery and Redis.
            from webapp.engine.remote import executor

            self._nodes = executor.NodeExecutor(local)

    def start(self, directory: RunDir, job: Job) -> None:
        job = with_archive(job)
        if not job.queue:
            self._local.start(directory, _with_our_limits(job))
        elif self._nodes:
            self._nodes.start(directory, _with_our_limits(job))
        else:
            directory.lock.touch()
            message = f"This needs a node of the queue {job.queue}, and there is no broker now."
            with closing(EventWriter(directory.events)) as writer:
                writer.append(end_event(Status.ERROR, Reason.NO_NODE, message))

    def cancel(self, directory: RunDir) -> None:
        self._owner(directory).cancel(directory)

    def answer(self, directory: RunDir, prompt_id: int, answer: str) -> bool:
        return self._owner(directory).answer(directory, prompt_id, answer)

    def halt(self, directory: RunDir, halt: Halt) -> None:
        self._owner(directory).halt(directory, halt)

    def is_alive(self, directory: RunDir) -> bool:
        return self._owner(directory).is_alive(directory)

    def clean_up_lost(self, directory: RunDir) -> None:
        self._owner(directory).clean_up_lost(directory)

    def is_local(self, directory: RunDir) -> bool:
        return self._owner(directory) is self._local

    def obstacle(self, queue: str, kept: int) -> Reason | None:
        """Why a run in this queue cannot start now, with `kept` slots held for earlier ones."""
        return self._nodes.obstacle(queue, kept) if self._nodes else Reason.NO_NODE

    def note_paused(self, run_ids: set[int]) -> None:
        if self._nodes:
            self._nodes.paused = run_ids

    def advance(self) -> None:
        if self._nodes:
            self._nodes.advance()

    def _owner(self, directory: RunDir) -> Executor:
        return self._nodes if self._nodes and self._nodes.owns(directory) else self._local


def _with_our_limits(job: Job) -> Job:
    """These are the server's to set, wherever the job runs."""
    config = settings()
    if job.needs_sandbox is None and sandbox_is_on():
        job = replace(job, needs_sandbox=True)
    return replace(
        job,
        hidden_paths=folders_in_environments() if job.needs_sandbox else None,
        prompt_timeout=config.prompt_timeout,
        lookup_timeout=config.lookup_timeout,
        max_result_bytes=config.max_result_bytes,
        max_run_bytes=config.max_run_bytes,
        max_kept_bytes=config.max_kept_bytes,
        max_kept_files=config.max_kept_files,
    )
