"""A project's requirements files, and a digest of all that decides what they install."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from webapp.common.project_files import climbs_out, is_inside
from webapp.worker.projects.programs import ProjectTrouble

_FILES = [
    f"{folder}requirements.{extension}"
    for folder in ("", "roles/", "collections/")
    for extension in ("yml", "yaml")
]
_SOURCE_KEYS = ("src", "source", "name")


def requirement_files(project: Path) -> list[str]:
    """Those that ask for something: ansible-galaxy fails on an empty one."""
    present = (name for name in _FILES if os.path.isfile(project / name))
    return [name for name in present if _entries(project, name)]


def content_key(project: Path, files: list[str], *more: str) -> str:
    digest = hashlib.sha256("\0".join(more).encode(errors="replace"))
    vendored = sorted(project.glob("collections/ansible_collections/*/*/MANIFEST.json"))
    for path in (*(each for name in files for each in _inputs(project, name)), *vendored):
        name = str(path.relative_to(project))
        if os.path.isfile(path) and is_inside(project, name):
            with path.open("rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _inputs(project: Path, name: str, may_include: bool = True) -> Iterator[Path]:
    """The file, those that it includes, and the archives and folders of the project it names."""
    yield project / name
    for entry in _entries(project, name):
        fields = entry if isinstance(entry, dict) else {"name": entry}
        if may_include and isinstance(included := fields.get("include"), str):
            yield from _inputs(project, included, may_include=False)
        for source in map(fields.get, _SOURCE_KEYS):
            if isinstance(source, str) and source.isprintable() and not climbs_out(source):
                yield project / source
                for parent, folders, names in os.walk(project / source):
                    folders[:] = sorted(set(folders) - {".git"})
                    yield from (Path(parent, each) for each in sorted(names))


def _entries(project: Path, name: str) -> list[Any]:
    if not is_inside(project, name):
        raise ProjectTrouble(f"{name} leads outside the project.")
    try:
        document = yaml.load((project / name).read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The error's own text quotes the line, which may have a token in a URL.
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f" at line {mark.line + 1}: {cause}" if mark else ""
        raise ProjectTrouble(f"{name} is not valid YAML{where}.") from None
    parts = document.values() if isinstance(document, dict) else [document]
    return [entry for part in parts if part for entry in (part if type(part) is list else [part])]
