"""Filling the cache of modules after a sandboxed run, which could only read it."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from webapp.common.locks import try_lock
from webapp.common.spawning import python_command
from webapp.rundir.job import Job
from webapp.worker.scratch import Scratch
from webapp.worker.server_variables import inherited

_ENTRY = re.compile(rb"^\w[\w.-]{1,100}$", re.MULTILINE)
_MOST_BYTES = 1 << 16
_SECONDS = 120


def read_lacking(scratch: Scratch) -> list[str]:
    """The run made this file, so it may be a link, a pipe or anything else."""
    with suppress(OSError):
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(scratch.uncached, flags), "rb", buffering=0) as file:
            return sorted({each.decode() for each in _ENTRY.findall(file.read(_MOST_BYTES) or b"")})
    return []


def fill_cache(job: Job, entries: list[str], python: str, runtime: Path | None) -> None:
    """In a sandbox of its own, since a project's runtime is that project's code."""
    if not (entries and job.sandbox and job.cache_dir):
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        os.makedirs(job.cache_dir, exist_ok=True)
        if try_lock(Path(job.cache_dir, "filling.lock")) is None:
            return  # The next run that lacks them asks again.
        command = job.sandbox.command([runtime or ""], [job.cache_dir])
        filling = "webapp.worker.inside.cache_filling"
        subprocess.run(
            [*command, *python_command(filling, job.cache_dir, *entries, python=python)],
            env=inherited(job.sandbox) | {"LC_ALL": "C.UTF-8"},
            cwd="/",
            stdout=subprocess.DEVNULL,
            timeout=_SECONDS,
        )
