"""Saving projects, and turning one into what a worker needs."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from webapp.credentials.resolve import Access
from webapp.credentials.resolve import resolve as resolve_credential
from webapp.named.shelf import Checked, Shelf
from webapp.problems import Conflict, Invalid, suggestion
from webapp.projects.folders import DEFAULT, DEFAULT_BODY, cache_folder, folder_at
from webapp.projects.models import Project
from webapp.projects.schema import ProjectIn, check_ref, map_project
from webapp.rundir.job import Login, Source
from webapp.rundir.projects import climbs_out, is_inside, list_playbooks
from webapp.settings import settings
from webapp.web.permissions import Actor, Permission

_STAYS = "The project default is the folder projects/default in the instance, and always stays."


@dataclass
class OpenProject:
    source: Source
    access: Access
    """What a run takes from the project's credential: only its vault passwords."""


def open_project(name: str, ref: str | None = None) -> OpenProject:
    saved = projects.body_of(name, "project")
    if ref and not saved.git_url:
        raise Invalid("ref", f"This goes only with a git project, and {name} is a folder.")
    try:
        ref = check_ref(ref) if ref else saved.ref
    except ValueError as error:
        raise Invalid("ref", str(error)) from None
    access = resolve_credential(saved.credential, "project", f"Project {name}")
    login = access.login
    source = Source(
        name=name,
        cache=str(cache_folder(name)),
        folder=saved.path and str(folder_at(saved.path)),
        git_url=saved.git_url,
        ref=ref,
        login=Login(login.username, login.password, login.ssh_key, login.public_key),
        env=access.env,
        secrets=access.secrets,
        timeout=settings().git_timeout,
    )
    uses = [projects.path(name), *access.uses]
    vault = access.vault_passwords
    return OpenProject(source, Access(vault_passwords=vault, secrets=[*vault.values()], uses=uses))


def check_path(source: Source, path: str, field: str, kind: str) -> None:
    """Refuse what can be seen to be wrong without a fetch. The worker checks its checkout again."""
    folder = Path(source.folder) if source.folder else None
    if climbs_out(path) or (folder and not is_inside(folder, path)):
        raise Invalid(field, "The path must be relative, and stay inside the project.")
    if folder is None:
        return
    if not os.path.isdir(folder):
        raise Invalid("project", f"The folder of project {source.name}, {folder}, is missing.")
    if kind == "playbook" and not os.path.isfile(folder / path):
        nearest = suggestion(path, list_playbooks(folder))
        raise Invalid(field, f"The project has no playbook {path}.{nearest}")
    if not os.path.exists(folder / path):
        raise Invalid(field, f"The project has no {kind} {path}.")


def _check(name: str, given: ProjectIn, by: Actor) -> Checked:
    if given.path:
        by.require(Permission.USE_SERVER_FOLDERS)
    if name == DEFAULT:
        if given.as_given() != DEFAULT_BODY:
            raise Conflict(f"{_STAYS} Save yours under another name.")
    elif given.path:
        _check_folder(given.path)
    access = resolve_credential(given.credential, "credential")
    if "\n" in (access.login.password or "").strip():
        raise Invalid("credential", "A token for git cannot hold a line break.")
    before = projects.find(name)
    place = ("git_url", "ref", "path")
    has_moved = before and any(before.shown.get(each) != getattr(given, each) for each in place)
    outdated = ("commit", "playbooks", "synced_at", "sync_error") if has_moved else ()
    return Checked(uses=access.uses, columns=dict.fromkeys(outdated))


def _check_folder(path: str) -> None:
    if not os.path.isabs(path):
        raise Invalid("path", "Give the folder's full path, such as /srv/ansible.")
    if not os.path.isdir(path) or not os.access(path, os.R_OK | os.X_OK):
        raise Invalid("path", f"{path} is not a folder that the server can read.")
    folder, instance = Path(path).resolve(), settings().paths
    if folder.is_relative_to(instance.root) and instance.projects not in folder.parents:
        raise Invalid("path", f"In the instance, a project's folder goes in {instance.projects}.")


class _Projects(Shelf[Project, ProjectIn]):
    def delete(self, name: str, by: Actor) -> None:
        if name == DEFAULT:
            raise Conflict(_STAYS)
        super().delete(name, by)
        shutil.rmtree(cache_folder(name), ignore_errors=True)


projects = _Projects("projects", "project", Project, ProjectIn, map_project, _check)
