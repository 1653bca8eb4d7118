"""A project's requirements files, and a digest of all that decides what they install."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from webapp.common.project_contents import find_contents
from webapp.common.project_files import is_inside
from webapp.common.text import decode
from webapp.worker.projects.programs import ProjectTrouble

_GALAXY_FILES = [
    f"{folder}requirements.{extension}"
    for folder in ("", "roles/", "collections/")
    for extension in ("yml", "yaml")
]
_SOURCE_KEYS = ("src", "source", "name")
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"\s*(?:-[rc]|--requirement|--constraint)[\s=]*(.*\S)\s*")
_LOCAL_PATH = re.compile(r"(?:-f|--find-links)[\s=]+(\S+)|([\w.-]*[./][^\s\[;]*)")


class ProjectFiles(NamedTuple):
    root: Path
    folder: Path
    """Where Ansible runs: `root`, or a folder in it."""

    def check_directory(self) -> None:
        name = self.folder.relative_to(self.root)
        if not is_inside(self.root, self.folder):
            raise ProjectTrouble(f"its `directory`, {name}, leads outside it.")
        if not os.path.isdir(self.folder):
            others = ", ".join(find_contents(self.root).configured_folders[:10])
            hint = f" These have an ansible.cfg: {others}." if others else ""
            raise ProjectTrouble(f"there is no folder {name}, which its `directory` names.{hint}")

    def has(self, path: Path) -> bool:
        return is_inside(self.root, path) and os.path.exists(path)


def galaxy_files(project: ProjectFiles) -> list[str]:
    """Those that ask for something: ansible-galaxy fails on an empty one."""
    present = (name for name in _GALAXY_FILES if os.path.isfile(project.folder / name))
    return [name for name in present if _entries(project, name)]


def galaxy_key(project: ProjectFiles, files: list[str], *more: str) -> str:
    vendored = sorted(project.folder.glob("collections/ansible_collections/*/*/MANIFEST.json"))
    inputs = (each for name in files for each in _galaxy_inputs(project, name))
    return _digest(project, [*inputs, *vendored], more)


def named_in(project: ProjectFiles, files: list[str]) -> list[str]:
    """The names that the entries of these files give."""
    entries = (_fields(entry) for name in files for entry in _entries(project, name))
    return [name for each in entries if isinstance(name := each.get("name"), str)]


def python_key(project: ProjectFiles, name: str, *more: str) -> str:
    # uv's own settings can name another index, and so decide what the same file installs.
    folders = (project.folder, *project.folder.parents)
    settings = (folder / each for folder in folders for each in ("uv.toml", "pyproject.toml"))
    inputs = _python_inputs(project, project.folder / name, set())
    return _digest(project, [*inputs, *settings], more)


def _digest(project: ProjectFiles, paths: Iterable[Path], more: tuple[str, ...]) -> str:
    digest = hashlib.sha256("\0".join(more).encode(errors="replace"))
    for path in paths:
        if os.path.isfile(path) and project.has(path):
            name = os.path.relpath(path, project.folder)
            with path.open("rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _galaxy_inputs(project: ProjectFiles, name: str, may_include: bool = True) -> Iterator[Path]:
    """The file, those that it includes, and the archives and folders of the project it names."""
    yield project.folder / name
    for fields in map(_fields, _entries(project, name)):
        if may_include and isinstance(included := fields.get("include"), str):
            yield from _galaxy_inputs(project, included, may_include=False)
        for source in map(fields.get, _SOURCE_KEYS):
            if isinstance(source, str):
                yield from _files_at(project, source)


def _python_inputs(project: ProjectFiles, file: Path, seen: set[str]) -> Iterator[Path]:
    """The same for pip's format."""
    if not os.path.isfile(file) or not project.has(file) or os.path.realpath(file) in seen:
        return
    seen.add(os.path.realpath(file))
    yield file
    for line in decode(file.read_bytes(), errors="replace").splitlines():
        if not (line := _COMMENT.sub("", line).replace("\t", " ")).isprintable():
            continue
        if included := _INCLUDE.fullmatch(line):
            yield from _python_inputs(project, file.parent / included[1], seen)
        else:
            for folder, path in _LOCAL_PATH.findall(line):
                yield from _files_at(project, folder or path)


def _files_at(project: ProjectFiles, path: str) -> Iterator[Path]:
    if path.isprintable() and project.has(project.folder / path):
        yield project.folder / path
        for parent, folders, names in os.walk(project.folder / path):
            folders[:] = sorted(set(folders) - {".git"})
            yield from (Path(parent, each) for each in sorted(names))


def _fields(entry: Any) -> dict[str, Any]:
    return entry if isinstance(entry, dict) else {"name": entry}


def _entries(project: ProjectFiles, name: str) -> list[Any]:
    if not is_inside(project.root, project.folder / name):
        raise ProjectTrouble(f"{name} leads outside the project.")
    try:
        document = yaml.load((project.folder / name).read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The error's own text quotes the line, which may have a token in a URL.
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f" at line {mark.line + 1}: {cause}" if mark else ""
        raise ProjectTrouble(f"{name} is not valid YAML{where}.") from None
    parts = document.values() if isinstance(document, dict) else [document]
    return [entry for part in parts if part for entry in (part if type(part) is list else [part])]
