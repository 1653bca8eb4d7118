"""Turning a saved project into what a worker needs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from webapp.common.project_files import climbs_out, is_inside, list_playbooks
from webapp.core.problems import Invalid, suggestion
from webapp.core.settings import settings
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.credentials.resolve import resolve as resolve_credential
from webapp.resources.projects.folders import cache_folder, folder_at
from webapp.resources.projects.schema import check_ref
from webapp.resources.projects.store import projects
from webapp.rundir.deferred import needed_by
from webapp.rundir.job import Source


@dataclass
class ResolvedProject:
    source: Source
    access: ResolvedCredential
    """What a run takes from the project's credential: only its vault passwords."""


def resolve_project(name: str, ref: str | None = None) -> ResolvedProject:
    saved = projects.body_of(name, "project")
    if ref and not saved.git_url:
        raise Invalid("ref", f"This goes only with a git project, and {name} is a folder.")
    try:
        ref = check_ref(ref) if ref else saved.ref
    except ValueError as error:
        raise Invalid("ref", str(error)) from None
    access = resolve_credential(saved.credential, "project", f"Project {name}")
    login = replace(access.login, become_method=None, become_user=None, become_password=None)
    source = Source(
        name=name,
        cache=str(cache_folder(name)),
        folder=saved.path and str(folder_at(saved.path)),
        git_url=saved.git_url,
        ref=ref,
        login=login,
        env=access.env,
        secrets=access.secrets,
        deferred=needed_by(access.deferred, login, access.env),
        timeout=settings().git_timeout,
    )
    uses = [projects.path(name), *access.uses]
    for_runs = ResolvedCredential(
        vault_passwords=access.vault_passwords,
        secrets=[each for each in access.vault_passwords.values() if each not in access.deferred],
        uses=uses,
        deferred=access.deferred,
    )
    return ResolvedProject(source, for_runs)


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
