"""Fixing the files of a run that waits for approval, so that what is approved is what runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from webapp.automation.launching import folder_copies
from webapp.resources.projects.sync import resolve_commit
from webapp.rundir.job import Job


class PinnedFiles(NamedTuple):
    commit: str | None
    folder_copy: str | None = None


@contextmanager
def pinned(job: Job, commit: str | None) -> Iterator[PinnedFiles]:
    """Point the job at commits and at copies of folders. Store its run inside the block.

    `commit` is that of the job's own project, if it is known already.
    """
    sources = [each for each in (job.project, job.inventory_project) if each]
    for source in sources:
        is_known = commit and source is job.project and not source.published_only
        if source.git_url and not is_known:
            # Checked here and not again: its branch may be gone by the time it is approved.
            source.ref, source.published_only = resolve_commit(source, job.environment), False
    commit = job.project.ref if job.project else None
    if not any(source.folder for source in sources):
        yield PinnedFiles(commit)
        return
    with folder_copies.new_copy() as copy:
        for source in sources:
            if source.folder:
                folder_copies.copy_folder(Path(source.folder), copy / source.name)
                source.folder = str(copy / source.name)
        yield PinnedFiles(commit, copy.name)
