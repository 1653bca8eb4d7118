"""Asking a project's repository what it has, outside any run."""

import secrets
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from blinker import Signal

from playdeck.formats.project_contents import Contents, FetchedContents, find_contents
from playdeck.formats.project_files import GALAXY_FILES
from webapp.core import audit
from webapp.core.problems import Invalid, Unavailable
from webapp.core.side_jobs import run_side_job
from webapp.core.storage.database import db, now
from webapp.core.storage.off_loop import off_loop
from webapp.core.web.permissions import Actor
from webapp.resources.projects.folders import cache_folder, folder_at, write_generation
from webapp.resources.projects.models import Project
from webapp.resources.projects.resolve import ResolvedProject, resolve_project
from webapp.resources.projects.schema import working_folder
from webapp.resources.projects.store import projects
from webapp.rundir.job import Job, Source
from webapp.rundir.vocabulary import Reason, Status

project_synced = Signal("Sent by the `Fetch` of a sync, once that is committed.")


class Fetch(NamedTuple):
    """A look at a project's own ref."""

    project: str
    version: datetime
    """The project's `updated_at`, read before anything else of it."""
    began_at: datetime
    commit: str | None
    """None for a folder."""


class Found(NamedTuple):
    commit: str | None
    """None for a folder."""
    branches: dict[str, str]
    """As a source's."""
    has_installed: bool
    default_branch: str | None = None


def sync_project(name: str, by: Actor, reinstall: bool = False) -> Project:
    """Fetch the project and install its requirements. A failure is raised, and kept on show."""
    project = projects.get(name)
    version, began_at = project.updated_at, now()
    opened = resolve_project(name)
    opened.source.requirements = "reinstall" if reinstall else "refresh"
    if reinstall:
        opened.source.generation = secrets.token_hex(8)
    audit.record(by, audit.Action.SYNC, projects.path(name))
    found = _fetch_and_note(project, opened)
    if reinstall or found.has_installed:  # So that nodes and their bundles get the same.
        write_generation(name, opened.source.generation if reinstall else secrets.token_hex(8))
    project_synced.send(Fetch(name, version, began_at, found.commit))
    return projects.get(name)


def resolve_commit(source: Source, environment: str | None) -> str:
    """Fetch a git project, and return the commit at its `ref`."""
    return str(_fetch(replace(source, requirements="skip"), environment).commit)


def default_branch_of(source: Source, environment: str | None) -> str | None:
    asking = replace(source, ref=None, requirements="skip", tells_default_branch=True)
    return _fetch(asking, environment).default_branch


def resolve_with_requirements(source: Source, environment: str | None) -> Found:
    """Also the commits of the roles and collections that follow a branch."""
    if source.folder and not any(
        Path(source.folder, source.directory, each).exists() for each in GALAXY_FILES
    ):
        return Found(None, {}, False)
    return _fetch(replace(source, requirements="resolve"), environment)


def known_contents(project: Project) -> Contents | None:
    """None for a git project that has not been fetched."""
    saved = project.masked
    directory = working_folder(saved.get("directory"))
    if path := saved.get("path"):
        return off_loop(find_contents, folder_at(path) / directory)
    cache = cache_folder(project.name)
    return FetchedContents(cache, saved["git_url"], saved.get("ref"), directory).read()


def contents_of(name: str) -> Contents:
    """Like `known_contents`, but it fetches if it must."""
    project = projects.get(name)
    if (known := known_contents(project)) is not None:
        return known
    opened = resolve_project(name)
    opened.source.requirements = "skip"
    _fetch_and_note(project, opened)
    return known_contents(project) or Contents()


def playbooks_of(name: str) -> list[str]:
    project = projects.get(name)
    if project.playbooks is not None and known_contents(project) is None:
        return project.playbooks
    return contents_of(name).playbooks


def _fetch_and_note(project: Project, opened: ResolvedProject) -> Found:
    # The project may be replaced meanwhile, and what is found here would not be true of it then.
    unchanged = sa.update(Project).filter_by(id=project.id, updated_at=project.updated_at)
    try:
        found = _fetch(opened.source, project.environments[0])
    except Invalid as problem:
        db.session.execute(unchanged.values(sync_error=problem.errors[0].message))
        db.session.commit()
        raise
    db.session.execute(
        unchanged.values(commit=found.commit, playbooks=None, synced_at=now(), sync_error=None)
    )
    db.session.commit()
    return found


def _fetch(source: Source, environment: str | None) -> Found:
    """The environment's host keys are used."""
    job = Job("", project=source, prepare_only=True, environment=environment or None)
    *events, end = run_side_job(job)
    if end["reason"] in (Reason.BAD_PROJECT, Reason.BAD_CREDENTIAL):
        raise Invalid("project", end["message"])
    if end["status"] != Status.SUCCESSFUL:
        raise Unavailable(f"Project {source.name} was not fetched. {end['message']}")
    return Found(
        next((event["commit"] for event in events if "commit" in event), None),
        {key: commit for event in events for key, commit in event.get("branches", {}).items()},
        any(event.get("built") for event in events),
        next((event["default_branch"] for event in events if "default_branch" in event), None),
    )
