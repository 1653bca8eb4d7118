"""Finding a project's playbooks, and keeping a path inside its project."""

import os
import re
from pathlib import Path

_NOT_PLAYBOOKS = {"roles", "collections", "group_vars", "host_vars", "node_modules"}
_PLAY = re.compile(
    rb"^(?:\xef\xbb\xbf)? {0,2}(?:- +\{? *| {2})"
    rb"[\"']?(?:hosts|(?:ansible\.builtin\.)?import_playbook)[\"']?:",
    re.MULTILINE,
)
_LOOK_AT_BYTES = 64 << 10


def list_playbooks(folder: Path) -> list[str]:
    found = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [n for n in subfolders if n not in _NOT_PLAYBOOKS and n[0] != "."]
        for name in files:
            path = str(Path(parent, name).relative_to(folder))
            is_candidate = name.endswith((".yml", ".yaml")) and path.isprintable()
            if is_candidate and is_inside(folder, path) and _has_plays(folder / path):
                found.append(path)
    return sorted(found)


def climbs_out(path: str) -> bool:
    """Whether a path's own spelling leaves the folder that it is relative to."""
    return os.path.isabs(path) or os.path.normpath(path).split("/")[0] == ".."


def is_inside(folder: Path, path: str) -> bool:
    """Whether a relative path stays in the folder, wherever its links lead."""
    if climbs_out(path):
        return False
    return Path(os.path.realpath(folder / path)).is_relative_to(os.path.realpath(folder))


def _has_plays(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_PLAY.search(file.read(_LOOK_AT_BYTES)))
