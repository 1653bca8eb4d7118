"""A project's folder, and the playbooks in it."""

import os
import re
import shutil
from pathlib import Path

from webapp.instance import bundled
from webapp.problems import Invalid, suggestion
from webapp.settings import settings

DEFAULT = "default"

_NOT_PLAYBOOKS = {"roles", "collections", "group_vars", "host_vars", "node_modules"}
_PLAY = re.compile(
    rb"^(?:\xef\xbb\xbf)? {0,2}(?:- +| {2})"
    rb"[\"']?(?:hosts|(?:ansible\.builtin\.)?import_playbook)[\"']?:",
    re.MULTILINE,
)
_LOOK_AT_BYTES = 64 << 10


def create_default_project() -> None:
    folder = settings().paths.projects / DEFAULT
    if not folder.exists():
        shutil.copytree(bundled("examples"), folder, copy_function=shutil.copyfile)


def project_folder(name: str) -> Path | None:
    return settings().paths.projects / DEFAULT if name == DEFAULT else None


def list_playbooks(folder: Path) -> list[str]:
    found = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [n for n in subfolders if n not in _NOT_PLAYBOOKS and n[0] != "."]
        for name in files:
            path = Path(parent, name)
            if name.endswith((".yml", ".yaml")) and _has_plays(path):
                found.append(str(path.relative_to(folder)))
    return sorted(found)


def check_playbook(folder: Path, playbook: str) -> None:
    path = Path(os.path.realpath(folder / playbook))
    if os.path.isabs(playbook) or not path.is_relative_to(folder.resolve()):
        raise Invalid("playbook", "The path must be relative, and stay inside the project.")
    if not os.path.isfile(path):
        nearest = suggestion(playbook, list_playbooks(folder))
        raise Invalid("playbook", f"The project has no playbook {playbook}.{nearest}")


def _has_plays(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_PLAY.search(file.read(_LOOK_AT_BYTES)))
