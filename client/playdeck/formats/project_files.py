"""Keeping a path inside its project."""

import os
import re
from pathlib import Path

_IN_A_COLLECTION = re.compile(r"[A-Za-z_]\w*\.[A-Za-z_]\w*(\.\w+)+(?<!\.yml)(?<!\.yaml)")

GALAXY_FILES = [
    f"{folder}requirements.{extension}"
    for folder in ("", "roles/", "collections/")
    for extension in ("yml", "yaml")
]


def climbs_out(path: str) -> bool:
    """Whether a path's own spelling leaves the folder that it is relative to."""
    return os.path.isabs(path) or os.path.normpath(path).split("/")[0] == ".."


def is_inside(folder: Path, path: str | Path) -> bool:
    """Whether a path stays in the folder, wherever its links lead. Text must be relative."""
    if isinstance(path, str) and climbs_out(path):
        return False
    return Path(os.path.realpath(folder / path)).is_relative_to(os.path.realpath(folder))


def is_collection_playbook(name: str) -> bool:
    """Whether this reads like `namespace.collection.playbook`. A file of that name comes first."""
    return bool(_IN_A_COLLECTION.fullmatch(name))
