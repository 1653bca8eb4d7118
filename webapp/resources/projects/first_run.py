"""What a project's page offers to set, so that a first run works."""

import posixpath
from collections.abc import Mapping
from typing import Any, NamedTuple

from playdeck.formats.project_contents import Contents

_MOST_FOLDERS = 3


class FirstRun(NamedTuple):
    """Its paths start at `directory`."""

    directory: str
    python_requirements: str | None
    playbooks: list[str]
    inventories: list[str]


def first_runs(project: Mapping[str, Any], contents: Contents) -> list[FirstRun]:
    """One for each folder in which Ansible may be meant to run, if that is not the top."""
    if project.get("directory") or project.get("python_requirements"):
        return []
    offers = []
    for folder in contents.working_folders():
        own = [f"{folder}/{name}" for name in contents.listings.get(folder, [])]
        files = [each for each in own if each.endswith("/requirements.txt")]
        # A file at the top of a repository with other code is probably that code's.
        files = files if folder != "." else contents.python_requirements
        if folder != "." or files:
            paths = (files[:1], contents.playbooks_in(folder), contents.inventories_for(folder))
            requirements, *found = ([posixpath.relpath(e, folder) for e in each] for each in paths)
            offers.append(
                FirstRun(folder.removesuffix("."), next(iter(requirements), None), *found)
            )
    return offers[:_MOST_FOLDERS]
