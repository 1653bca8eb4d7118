"""What the server and the worker both know about a project's files."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

INVENTORY_PROJECT = "inventory-project"
"""Under a run's directory: the inventory's project, where that is not the playbook's."""
REQUIREMENTS = "requirements"
"""Under a run's directory: what ansible-galaxy installed, in a folder for each project."""
BUNDLE = "projects.tar.gz"
"""Under a run's directory: the projects and their requirements, packed for another machine."""

Transport = Literal["https", "http", "ssh", "git", "file"]
TRANSPORTS: tuple[Transport, ...] = ("https", "http", "ssh", "git", "file")

_NOT_PLAYBOOKS = {"roles", "collections", "group_vars", "host_vars", "node_modules"}
_PLAY = re.compile(
    rb"^(?:\xef\xbb\xbf)? {0,2}(?:- +\{? *| {2})"
    rb"[\"']?(?:hosts|(?:ansible\.builtin\.)?import_playbook)[\"']?:",
    re.MULTILINE,
)
_LOOK_AT_BYTES = 64 << 10
_HOST = r"(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
_AUTHORITY = re.compile(rf"(?:\w[^@\s]*@)?{_HOST}(?::\d{{1,5}})?")
_SCP_LIKE = re.compile(rf"(?:\w[\w.+-]*@)?{_HOST}:(?!//)[^:-].*")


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


def transport_of(url: str) -> Transport | None:
    """None for all that git or ssh could take as an option or a command."""
    if not url.isprintable():
        return None
    if url.startswith(("/", "file:///")):
        return "file"
    if _SCP_LIKE.fullmatch(url):
        return "ssh"
    try:
        authority = urlsplit(url).netloc
    except ValueError:
        return None
    known = (each for each in TRANSPORTS if each != "file" and url.startswith(f"{each}://"))
    return next(known, None) if _AUTHORITY.fullmatch(authority) else None


def _has_plays(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_PLAY.search(file.read(_LOOK_AT_BYTES)))
