"""A folder project as links to its files, so that a run can add files of its own beside them."""

import os
from collections.abc import Container
from pathlib import Path

from webapp.worker.ansible_config import NAME
from webapp.worker.projects.programs import ProjectTrouble
from webapp.worker.projects.requirements import ProjectFiles


def make(files: ProjectFiles, target: Path) -> None:
    """The folders down to Ansible's own are real."""
    folder, steps = files.root, files.folder.relative_to(files.root).parts
    for step in (*steps, None):
        try:
            entries = list(folder.iterdir())
        except OSError as error:
            raise ProjectTrouble(f"the folder {folder} cannot be read: {error.strerror}.") from None
        files.check_directory()
        target.mkdir(exist_ok=True)
        for entry in entries:
            if entry.name != step:
                (target / entry.name).symlink_to(entry)
        folder, target = folder / (step or ""), target / (step or "")


def added_files(target: Path, directory: str, ours: Container[Path]) -> list[str]:
    """What has been written among the links, or in the place of one."""
    found = (Path(parent, name) for parent, _, names in os.walk(target) for name in names)
    return sorted(
        os.path.relpath(entry, target)
        for entry in found
        if not (entry.is_symlink() or entry in ours or entry == target / directory / NAME)
    )
