"""Applying a project's `config` file, and keeping on show what came of it.

The commit always comes from a fetch of the project's own ref that is made for this or for a sync.
A run or a push only prompts that fetch, so no other ref and no older commit can be applied.
"""

import os
import re
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from playdeck.formats.project_files import is_inside
from webapp.accounts.standings import actor_of
from webapp.automation.configuration.applying import apply
from webapp.automation.configuration.file_rules import FileRules
from webapp.automation.configuration.plan import Plan
from webapp.automation.configuration.reading import read_document
from webapp.common.git_urls import mirror_path
from webapp.core.problems import Conflict, Forbidden, Invalid, Problem, Unavailable
from webapp.core.settings import settings, this_app
from webapp.core.storage.database import db, lock_for_writing, now, release_connection
from webapp.core.storage.off_loop import off_loop
from webapp.core.storage.sight import context_seeing, seeing, seeing_everything
from webapp.core.web.permissions import Actor, Role
from webapp.resources.projects.config import ConfigState, config_user
from webapp.resources.projects.folders import cache_folder, folder_at
from webapp.resources.projects.mirror_reading import ask_git
from webapp.resources.projects.missing import MissingPath
from webapp.resources.projects.models import Project
from webapp.resources.projects.resolve import resolve_project
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import Fetch, known_contents, resolve_commit

_MISSING = "The project has no file {}."
_OUTSIDE = "{} is a link that leads outside the project."
_AFTER_A_FAILED_FETCH = timedelta(minutes=5)
_AFTER_A_HOLD_UP = timedelta(seconds=30)
_HELD_BY_A_RUN = re.compile(r"is in use by (.*, )?runs/")
_NO_USER = (
    "The user who set `config` has been deleted or disabled. "
    "Save the project, and the file acts with your rights."
)


class _Overtaken(Exception):
    """The project has been saved, or a later fetch has been tried."""


def rules_of(project: Project) -> FileRules:
    return FileRules(project.name, project.with_secrets.get("config_secrets", {}))


def is_due(project: Project) -> bool:
    state = ConfigState.of(project)
    if state.tried_at is None or (state.retry_at and state.retry_at <= now()):
        return True
    return _last_fetched(project) not in (None, state.tried_commit)


def fetch_and_apply(name: str) -> None:
    release_connection()
    with context_seeing(this_app(), None):
        if (project := projects.find(name)) is None:
            return
        fetch = Fetch(name, project.updated_at, now(), None)
        try:
            if project.masked.get("git_url"):
                source, where = resolve_project(name).source, projects.get(name).environments[0]
                fetch = fetch._replace(commit=resolve_commit(source, where))
        except Problem as problem:
            cause = problem.errors[0].message if problem.errors else problem.detail
            fetch = fetch._replace(commit=_last_fetched(project))
            _note_failure(fetch, [cause], None, _AFTER_A_FAILED_FETCH)
            return
    apply_fetched(fetch)


def apply_fetched(fetch: Fetch) -> None:
    """In a context of its own, since it acts for another user than the request's."""
    release_connection()
    with context_seeing(this_app(), None):
        by = None
        try:
            project, _ = _unless_overtaken(fetch)
            rules, user = rules_of(project), config_user(project)
            if user is None:
                raise Forbidden(_NO_USER)
            by = actor_of(user, project.config_ceiling or Role.ADMIN)
            release_connection()
            document = read_document(_read_config_file(project, fetch.commit))
            details = {"project": fetch.project, "commit": fetch.commit}
            with seeing(by.sight):
                apply(document, by, True, rules, partial(_note_success, fetch), **details)
        except _Overtaken:
            return
        except Problem as problem:
            may_pass = problem.retry_after or _HELD_BY_A_RUN.search(problem.detail)
            pause = _AFTER_A_HOLD_UP if may_pass else None
            _note_failure(fetch, problem.detail.split("\n"), by, pause)


def _last_fetched(project: Project) -> str | None:
    contents = known_contents(project) if project.masked.get("git_url") else None
    return contents.commit if contents else None


def _unless_overtaken(fetch: Fetch) -> tuple[Project, ConfigState]:
    with seeing_everything():
        project = projects.find(fetch.project)
    if not (project and project.updated_at == fetch.version and project.masked.get("config")):
        raise _Overtaken
    state = ConfigState.of(project)
    if state.tried_at and fetch.began_at < state.tried_at <= now():
        raise _Overtaken
    return project, state


def _note_success(fetch: Fetch, plan: Plan) -> None:
    _, last = _unless_overtaken(fetch)
    # The project has just been fetched, so this would replace what works with what cannot.
    if missing := [
        f"{change.entry.field}: {warning}"
        for change in plan.saves
        if f"projects/{fetch.project}" in change.checked.uses
        for warning in change.checked.warnings
        if isinstance(warning, MissingPath)
    ]:
        raise Conflict("\n".join(missing))
    is_news = plan.changes or fetch.commit != last.commit
    warnings = plan.warnings if is_news else last.warnings
    _note(fetch, plan.by, commit=fetch.commit, applied_at=now(), warnings=warnings)


def _note_failure(
    fetch: Fetch, errors: list[str], by: Actor | None, pause: timedelta | None
) -> None:
    lock_for_writing()
    with suppress(_Overtaken):
        _note(fetch, by, errors=errors, retry_at=now() + pause if pause else None)
    db.session.commit()


def _note(fetch: Fetch, by: Actor | None, **outcome: Any) -> None:
    project, last = _unless_overtaken(fetch)
    sight = by.sight if by else frozenset()
    state = ConfigState(
        **last.model_dump(include={"commit", "applied_at"}) | outcome,
        tried_commit=fetch.commit,
        tried_at=fetch.began_at,
        sight=None if sight is None else sorted(sight),
    )
    project.config_state = state.model_dump(mode="json")


def _read_config_file(project: Project, commit: str | None) -> bytes:
    saved = project.masked
    path = os.path.normpath(os.path.join(saved.get("directory", ""), saved["config"]))
    if commit is None:
        return off_loop(_from_folder, folder_at(saved["path"]), path)
    mirror = mirror_path(cache_folder(project.name), saved["git_url"])
    asked = f"{commit}:{path}\n".encode()
    found = ask_git(mirror, "cat-file", "--batch-check", "--follow-symlinks", stdin=asked)
    match (found or b"").decode(errors="replace").split("\n")[0].split(" "):
        case [""]:
            pass
        case ["symlink", _]:
            raise Invalid("", _OUTSIDE.format(path))
        case [blob, "blob", size] if size.isdigit():
            _check_size(path, int(size))
            if (content := ask_git(mirror, "cat-file", "blob", blob)) is not None:
                return content
        case _:
            raise Invalid("", _MISSING.format(path))
    raise Unavailable("The server's copy of the repository cannot be read.")


def _from_folder(root: Path, path: str) -> bytes:
    if not is_inside(root, path):
        raise Invalid("", _OUTSIDE.format(path))
    if not os.path.isfile(file := root / path):
        raise Invalid("", _MISSING.format(path))
    try:
        _check_size(path, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise Invalid("", f"{path} cannot be read: {error.strerror}.") from None


def _check_size(path: str, size: int) -> None:
    if size > (most := settings().max_body_bytes):
        raise Invalid("", f"{path} is larger than {most} bytes (PLAYDECK_MAX_BODY_BYTES).")
