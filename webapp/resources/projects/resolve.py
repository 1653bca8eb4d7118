"""Turning a saved project into what a worker needs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from playdeck.formats.project_contents import find_contents
from playdeck.formats.project_files import climbs_out, is_collection_playbook, is_inside
from webapp.core.problems import Invalid, suggestion
from webapp.core.settings import settings
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.credentials.resolve import resolve as resolve_credential
from webapp.resources.projects.folders import cache_folder, folder_at, read_generation
from webapp.resources.projects.schema import STAY_INSIDE, Strategy, check_ref, working_folder
from webapp.resources.projects.store import projects
from webapp.rundir.deferred import needed_by
from webapp.rundir.job import Source


@dataclass
class ResolvedProject:
    source: Source
    access: ResolvedCredential
    """What a run takes from the project's credential: only its vault passwords."""
    strategy: Strategy | None


def resolve_project(
    name: str, ref: str | None = None, directory: str | None = None
) -> ResolvedProject:
    saved = projects.body_of(name, "project")
    if ref and not saved.git_url:
        raise Invalid("ref", f"This goes only with a git project, and {name} is a folder.")
    try:
        ref = check_ref(ref) if ref else saved.ref
    except ValueError as error:
        raise Invalid("ref", str(error)) from None
    access = resolve_credential(saved.credential, "project", f"Project {name}")
    login = replace(access.login, become_method=None, become_user=None, become_password=None)
    folder, requirements = working_folder(directory or saved.directory), saved.python_requirements
    if directory and requirements:
        from_top = os.path.join("/", saved.directory or "", requirements)
        requirements = os.path.relpath(from_top, f"/{folder}")
    source = Source(
        name=name,
        cache=str(cache_folder(name)),
        folder=saved.path and str(folder_at(saved.path)),
        git_url=saved.git_url,
        is_admins=projects.is_admins(name),
        ref=ref,
        own_ref=saved.ref,
        directory=folder,
        python_requirements=requirements,
        generation=read_generation(name),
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
    return ResolvedProject(source, for_runs, saved.strategy)


def check_path(source: Source, path: str, field: str, kind: str) -> None:
    """Refuse what can be seen to be wrong without a fetch. The worker checks its checkout again."""
    root, from_top = Path(source.folder) if source.folder else None, source.path_of(path)
    if climbs_out(from_top) or (root and not is_inside(root, from_top)):
        raise Invalid(field, STAY_INSIDE)
    if root is None:
        return
    if not os.path.isdir(folder := root / source.directory):
        raise Invalid("project", f"The folder of project {source.name}, {folder}, is missing.")
    is_there = os.path.exists if kind == "inventory" else os.path.isfile
    if not is_there(root / from_top) and not (kind == "playbook" and is_collection_playbook(path)):
        found = find_contents(folder)
        known = {"playbook": found.playbooks, "inventory": found.inventories}.get(kind, [])
        raise Invalid(field, f"The project has no {kind} {path}.{suggestion(path, known)}")
