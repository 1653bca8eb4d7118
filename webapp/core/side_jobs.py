"""Unlisted worker jobs, such as a preview. They reach the engine as a folder, not as a row."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from webapp.core.instance import write_private
from webapp.core.problems import TooBusy, Unavailable
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.rundir.events import Event, read_lines, span
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import EventType

_WAITING_PER_SLOT = 25
_POLL_SECONDS = 0.01
_HEARTBEAT_SECONDS = 10


def order_file(directory: RunDir) -> Path:
    """Holds the sealed job until the engine has started it."""
    return directory.path / "order"


def run_side_job(job: Job, seconds: int | None = None) -> list[Event]:
    """Run a job to its end and return its events, the last of which is `end`.

    `seconds` shortens both the wait for a worker and the job's own time.
    """
    return list(filter(None, follow_side_job(job, seconds)))


def follow_side_job(job: Job, seconds: int | None = None) -> Iterator[Event | None]:
    """Each event as it comes, and None every few seconds of silence."""
    config = settings()
    patience = min(seconds or config.side_job_timeout, config.side_job_timeout)
    if config.max_runs == 0:
        raise TooBusy("This needs Ansible, and PLAYDECK_MAX_RUNS=0 holds all work. Raise it.")
    if len(os.listdir(config.paths.side_jobs)) >= _WAITING_PER_SLOT * config.max_side_jobs:
        raise TooBusy("Too many previews are waiting (PLAYDECK_MAX_SIDE_JOBS). Try again later.")
    db.session.commit()  # Give the connection back before the wait.
    timeout = patience + (config.git_timeout if job.prepare_only else 0)
    preparing = config.git_timeout * bool(job.preview and job.project)
    # Named by the time, so that the engine takes them in order.
    directory = RunDir(config.paths.side_jobs / f"{time.time_ns()}-{secrets.token_hex(4)}")
    directory.create()
    try:
        directory.events.touch(mode=0o600)
        write_private(order_file(directory), _sealed(replace(job, timeout=timeout)))
        config.paths.wake_engine()
        yield from _follow(directory, time.monotonic() + preparing + timeout + patience)
    finally:
        directory.remove()


@grows_with_input
def _sealed(job: Job) -> bytes:
    return seal(job.to_json())


def _follow(directory: RunDir, deadline: float) -> Iterator[Event | None]:
    offset, heard_at = 0, time.monotonic()
    with directory.events.open("rb") as file:
        while time.monotonic() < deadline:
            lines = read_lines(file.fileno(), offset)
            offset += span(lines)
            for event in map(json.loads, lines):
                yield event
                if event["type"] == EventType.END:
                    return
            if not lines:
                time.sleep(_POLL_SECONDS)
            if time.monotonic() - heard_at > _HEARTBEAT_SECONDS:
                heard_at = time.monotonic()
                yield None
    directory.cancel()
    raise Unavailable("No worker was free in time. Check /healthz, and try again.")
