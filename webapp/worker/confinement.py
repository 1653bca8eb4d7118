"""What one run's sandbox lets through."""

import os
from pathlib import Path

from webapp.common.sandbox import homes, sandbox_command
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.scratch import Scratch

_RUNNERS_OWN = "artifacts"


def confine(
    directory: RunDir, job: Job, scratch: Scratch, readable: list[Path], caches: list[Path]
) -> list[str]:
    """The words to put before Ansible's command; none if the sandbox is off."""
    if job.hidden_paths is None:
        return []
    writable = {str(path): str(path) for path in (*own_folders(directory), scratch.path, *caches)}
    if job.known_hosts:
        writable[job.known_hosts] = job.known_hosts
    if job.async_root and not job.preview:
        # A local async job's result must outlast this sandbox, for the polls that come after it.
        kept = Path(job.async_root, job.async_folder_name)
        kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        writable |= {os.path.join(home, ".ansible_async"): str(kept) for home in homes()}
    return sandbox_command(job.hidden_paths, map(str, readable), writable)


def own_folders(directory: RunDir) -> list[Path]:
    """Only the folders, not the directory: its event file and markers are the server's to trust."""
    return [
        path for path in directory.path.iterdir() if path.is_dir() and path.name != _RUNNERS_OWN
    ]
