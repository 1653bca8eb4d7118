"""Fixing the files of a run that waits for approval, so that what is approved is what runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from webapp.automation.launching import folder_copies
from webapp.resources.projects.sync import resolve_with_requirements
from webapp.rundir.job import Job


class PinnedFiles(NamedTuple):
    commit: str | None
    folder_copy: str | None = None


@contextmanager
def pinned(job: Job, is_fixed: bool, archive: str = "") -> Iterator[PinnedFiles]:
    """Point the job at commits and at copies of folders. Store its run inside the block.

    An apply has its dry run's commits, and a step its pipeline's. For those, give `is_fixed`.
    `archive` is that of a working tree.
    """
    sources = [each for each in (job.project, job.inventory_project) if each]
    for source in () if is_fixed else sources:
        found = resolve_with_requirements(
            replace(source, archive=archive) if source.tree else source, job.environment
        )
        source.branches = found.branches
        if source.git_url:
            # Checked here and not again: its branch may be gone by the time it is approved.
            source.ref, source.published_only = found.commit, False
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
