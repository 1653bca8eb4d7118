"""Asking a project's repository what it has, outside any run."""

from dataclasses import replace

import sqlalchemy as sa

from webapp.common.project_files import list_playbooks
from webapp.core import audit
from webapp.core.problems import Invalid, Unavailable
from webapp.core.side_jobs import run_side_job
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor
from webapp.resources.projects.folders import folder_at
from webapp.resources.projects.models import Project
from webapp.resources.projects.resolve import ResolvedProject, resolve_project
from webapp.resources.projects.store import projects
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Source
from webapp.rundir.vocabulary import Reason, Status


def sync_project(name: str, by: Actor, reinstall: bool = False) -> Project:
    """Fetch the project and install its requirements. A failure is raised, and kept on show."""
    project = projects.get(name)
    opened = resolve_project(name)
    opened.source.requirements = "reinstall" if reinstall else "install"
    audit.record(by, audit.Action.SYNC, projects.path(name))
    _fetch_and_note(project, opened)
    return projects.get(name)


def resolve_commit(source: Source) -> str:
    """Fetch a git project, and return the commit at its `ref`."""
    return str(_fetch(replace(source, requirements="skip"))["commit"])


def known_playbooks(project: Project) -> list[str] | None:
    """None for a git project that has not been synced."""
    if path := project.shown.get("path"):
        return list_playbooks(folder_at(path))
    return project.playbooks


def playbooks_of(name: str) -> list[str]:
    project = projects.get(name)
    if (known := known_playbooks(project)) is not None:
        return known
    opened = resolve_project(name)
    opened.source.requirements = "skip"
    return list(_fetch_and_note(project, opened)["playbooks"])


def _fetch_and_note(project: Project, opened: ResolvedProject) -> Event:
    # The project may be replaced meanwhile, and what is found here would not be true of it then.
    unchanged = sa.update(Project).filter_by(id=project.id, updated_at=project.updated_at)
    try:
        found = _fetch(opened.source)
    except Invalid as problem:
        db.session.execute(unchanged.values(sync_error=problem.errors[0].message))
        db.session.commit()
        raise
    state = {"commit": found["commit"], "playbooks": found["playbooks"]}
    db.session.execute(unchanged.values(**state, synced_at=now(), sync_error=None))
    db.session.commit()
    return found


def _fetch(source: Source) -> Event:
    job = Job("", project=source, prepare_only=True)
    *events, end = run_side_job(job)
    if end["reason"] in (Reason.BAD_PROJECT, Reason.BAD_CREDENTIAL):
        raise Invalid("project", end["message"])
    if end["status"] != Status.SUCCESSFUL:
        raise Unavailable(f"Project {source.name} was not fetched. {end['message']}")
    return next(event for event in events if "playbooks" in event)
