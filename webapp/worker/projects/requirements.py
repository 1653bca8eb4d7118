"""A project's requirements files, and a digest of all that decides what they install."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from playdeck.formats.project_contents import find_contents
from playdeck.formats.project_files import GALAXY_FILES, is_inside
from playdeck.formats.text import decode
from webapp.worker.projects.programs import ProjectTrouble

_DEEPEST_INCLUDE = 16
_SOURCE_KEYS = ("src", "source", "name")
_NULL = ("", "~", "null", "Null", "NULL")
_EDITABLE_FROM_GIT = re.compile(r"(?m)^\s*(?:-e|--editable)[\s=]+(?=(\S+ *@ *)?git\+)")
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


@dataclass
class Requirement:
    """One role or collection."""

    file: str
    is_role: bool
    fields: dict[str, Any]
    git_url: str | None = None
    version: str = ""
    commit: str | None = None
    """Where its branch is."""

    def as_asked(self) -> dict[str, Any]:
        return self.fields | ({"version": self.commit} if self.commit else {})


def galaxy_requirements(project: ProjectFiles) -> list[Requirement]:
    return [each for name in galaxy_files(project) for each in _requirements(project, name, name)]


def _requirements(project: ProjectFiles, name: str, file: str) -> Iterator[Requirement]:
    for kind, entry in _entries_by_kind(project, name):
        fields = {key: value for key, value in _fields(entry).items() if value not in _NULL}
        is_role = kind != "collections"
        if name == file and is_role and isinstance(included := fields.get("include"), str):
            yield from (
                _requirements(project, included, file)
                if project.has(project.folder / included)
                else [Requirement(file, True, fields)]
            )
            continue
        key = next((each for each in _SOURCE_KEYS if isinstance(fields.get(each), str)), "name")
        where, *more = str(fields.get(key, "")).split(",")
        is_git = "git" in (fields.get("scm"), fields.get("type")) or where.startswith(
            ("git+", "git@")
        )
        if is_role and not is_git and "github.com" in where and where.startswith("http"):
            is_git = not (fields.get("scm") or where.endswith(".tar.gz"))  # As Galaxy takes it.
        if is_git and (more or not isinstance(entry, dict)):
            # Written as one line: the place, the version and a role's name.
            fields.pop(key)
            fields |= {"src" if is_role else "name": where} | dict(
                zip(("version", "name"), more, strict=False)
            )
        elif not isinstance(entry, dict) and is_role:
            fields = {"src": entry}
        url = where.removeprefix("git+").partition("#")[0] if is_git else None
        yield Requirement(file, is_role, fields, url, str(fields.get("version") or ""))


def galaxy_files(project: ProjectFiles) -> list[str]:
    """Those that ask for something: ansible-galaxy fails on an empty one."""
    present = (name for name in GALAXY_FILES if os.path.isfile(project.folder / name))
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
    return _digest(project, _python_inputs(project, project.folder / name, set()), more)


def python_lines(project: ProjectFiles, file: Path, depth: int = 0) -> Iterator[str]:
    """Those of a pip requirements file, with each `-r` replaced by its file's lines."""
    for line in decode(file.read_bytes(), errors="replace").splitlines():
        included = _INCLUDE.fullmatch(_COMMENT.sub("", line))
        if not included or "://" in included[1]:
            yield line
        elif line.lstrip().startswith(("-c", "--c")) or not project.has(file.parent / included[1]):
            yield line.replace(included[1], str(file.parent / included[1]))
        elif depth < _DEEPEST_INCLUDE:
            yield from python_lines(project, file.parent / included[1], depth + 1)


def has_loose_versions(project: ProjectFiles, name: str) -> bool:
    lines = (
        _COMMENT.sub("", each).strip() for each in python_lines(project, project.folder / name)
    )
    wanted = (each for each in lines if re.match(r"\w|-e", each))
    return not all(re.search(r"==\s*[\w.+!]+(\s|;|$)|@[0-9a-f]{40}", each) for each in wanted)


def without_editable_git(project: ProjectFiles, name: str) -> str | None:
    """The file's text in a form that uv takes, if it does not take it as it is."""
    text = "\n".join(python_lines(project, project.folder / name))
    return _EDITABLE_FROM_GIT.sub("", text) if _EDITABLE_FROM_GIT.search(text) else None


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
    return [entry for _, entry in _entries_by_kind(project, name)]


def _entries_by_kind(project: ProjectFiles, name: str) -> list[tuple[str, Any]]:
    if not is_inside(project.root, project.folder / name):
        raise ProjectTrouble(f"{name} leads outside the project.")
    try:
        document = yaml.load((project.folder / name).read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The error's own text quotes the line, which may have a token in a URL.
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f" at line {mark.line + 1}: {cause}" if mark else ""
        raise ProjectTrouble(f"{name} is not valid YAML{where}.") from None
    parts = document if isinstance(document, dict) else {"roles": document}
    return [
        (kind, entry)
        for kind, part in parts.items()
        if part
        for entry in (part if type(part) is list else [part])
    ]
