"""The saved projects."""

import os
import shutil
from pathlib import Path
from typing import Any

from playdeck.formats.project_files import is_inside
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Conflict, Invalid
from webapp.core.settings import settings
from webapp.core.storage.off_loop import off_loop
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.credentials.resolve import resolve as resolve_credential
from webapp.resources.projects.config import config_columns, release_things_of
from webapp.resources.projects.folders import DEFAULT, DEFAULT_BODY, cache_folder
from webapp.resources.projects.models import Project
from webapp.resources.projects.schema import ProjectIn, map_project, working_folder

_STAYS = "The project default is the folder projects/default in the instance, and always stays."


def _check(name: str, given: ProjectIn, by: Actor) -> CheckResult:
    if given.path:
        by.require(Permission.USE_SERVER_FOLDERS)
    if name == DEFAULT:
        if given.as_given() != DEFAULT_BODY:
            raise Conflict(f"{_STAYS} Save yours under another name.")
    elif given.path:
        _check_folder(given.path)
        _check_paths_in(Path(given.path), given)
    access = resolve_credential(given.credential, "credential")
    if "\n" in (access.login.password or "").strip():
        raise Invalid("credential", "A token for git cannot hold a line break.")
    before = projects.find(name)
    place = ("git_url", "ref", "path", "directory")
    has_moved = before and any(before.masked.get(each) != getattr(given, each) for each in place)
    outdated = ["commit", "playbooks", "synced_at"] if has_moved else []
    if before and before.with_secrets != given.as_given():
        outdated.append("sync_error")
    columns = dict.fromkeys(outdated) | config_columns(before, given, by)
    return CheckResult(uses=access.uses, columns=columns)


def _check_folder(path: str) -> None:
    if not os.path.isabs(path):
        raise Invalid("path", "Give the folder's full path, such as /srv/ansible.")
    if not os.path.isdir(path) or not os.access(path, os.R_OK | os.X_OK):
        raise Invalid("path", f"{path} is not a folder that the server can read.")
    folder, instance = Path(path).resolve(), settings().paths
    if folder.is_relative_to(instance.root) and instance.projects not in folder.parents:
        raise Invalid("path", f"In the instance, a project's folder goes in {instance.projects}.")


def _check_paths_in(root: Path, given: ProjectIn) -> None:
    folder = root / working_folder(given.directory)
    if not (is_inside(root, folder) and os.path.isdir(folder)):
        raise Invalid("directory", f"{root} has no folder {given.directory}.")
    if (name := given.python_requirements) and not os.path.isfile(folder / name):
        raise Invalid("python_requirements", f"{folder} has no file {name}.")


class _ProjectStore(NamedThingStore[Project, ProjectIn]):
    def is_fixed(self, name: str) -> bool:
        return name == DEFAULT

    def remove(self, name: str, by: Actor) -> None:
        if self.is_fixed(name):
            raise Conflict(_STAYS)
        super().remove(name, by)

    def follow_up(self, name: str, shown: dict[str, Any] | None) -> None:
        if not (shown and shown.get("config")):
            release_things_of(name)

    def clean_up_after(self, name: str) -> None:
        off_loop(lambda: shutil.rmtree(cache_folder(name), ignore_errors=True))


projects = _ProjectStore("projects", "project", Project, ProjectIn, map_project, _check)
