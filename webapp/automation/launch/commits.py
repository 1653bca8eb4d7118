"""Which commits a run brings to its hosts, by what the project's mirror has already."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from webapp.common.git_urls import mirror_path
from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.resources.projects.folders import cache_folder
from webapp.resources.projects.mirror_reading import ask_git
from webapp.resources.projects.models import Project
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run, RunDetails

_MOST_LISTED = 30
_CANDIDATES = 50
_FORMAT = "%H%x00%<(60,trunc)%an%x00%<(200,trunc)%s"


class Commit(NamedTuple):
    id: str
    author: str
    subject: str


class Commits(NamedTuple):
    newest: list[Commit]
    total: int


@dataclass
class CommitChange:
    added: Commits
    dropped: Commits
    """Those that the earlier run had, and this one has not."""


def saved_inventory() -> sa.ColumnElement[str | None]:
    """Of a `RunDetails`. Inline hosts are the template's own, however they were edited."""
    is_name = sa.func.json_type(RunDetails.request, "$.inventory") == "text"
    return sa.case((is_name, RunDetails.request["inventory"].as_string()))


def inventory_of(run_id: int) -> str | None:
    return db.session.scalar(sa.select(saved_inventory()).where(RunDetails.run_id == run_id))


def last_success_like(run: Run) -> Run | None:
    """The real run of the same thing in the same place that ended well last."""
    same = {"template": run.template, "environment": run.environment}
    if not run.template:
        same |= {"project": run.project, "playbook": run.playbook}
    alike = (
        sa.select(Run)
        .filter_by(**same, is_check=False)
        .join(RunDetails, RunDetails.run_id == Run.id)
        .where(Run.status.concat("") == Status.SUCCESSFUL.value, Run.id != run.id)
        .where(saved_inventory().is_not_distinct_from(inventory_of(run.id)))
    )
    # An early request may have been approved late.
    latest = db.session.scalars(alike.order_by(Run.id.desc()).limit(_CANDIDATES))
    never = datetime.min.replace(tzinfo=UTC)
    return max(latest, key=lambda each: each.finished_at or never, default=None)


def commits_between(earlier: Run, run: Run) -> CommitChange:
    """Raises `Conflict` with the cause if they cannot be told."""
    if earlier.project != run.project or not earlier.commit:
        raise Conflict(f"That run was not at a commit of the project {run.project}.")
    if not (mirror := _mirror_of(str(run.project))):
        raise Conflict(f"There is no git project {run.project} any more.")
    old, new = earlier.commit, run.commit
    db.session.commit()  # Give the connection back before the wait.
    return CommitChange(_log(mirror, f"{old}..{new}"), _log(mirror, f"{new}..{old}"))


def is_newer(project: str, commit: str, than: str) -> bool:
    """False if the server's copy cannot tell."""
    return commit != than and bool(
        (mirror := _mirror_of(project)) and _descends(mirror, commit, than)
    )


def commits_after(project: str, commit: str, head: str) -> list[str]:
    """Those up to `head` that `commit` has not. If that is unknown here, it is not on the way."""
    mirror = _mirror_of(project)
    listed = (
        ask_git(mirror, "rev-list", "--end-of-options", f"{commit}..{head}", "--")
        if mirror
        else b""
    )
    return [head] if listed is None else listed.decode().split()


def _mirror_of(project: str) -> Path | None:
    saved = db.session.scalar(sa.select(Project.masked).where(Project.name == project)) or {}
    return mirror_path(cache_folder(project), url) if (url := saved.get("git_url")) else None


@lru_cache(maxsize=256)
def _descends(mirror: Path, commit: str, ancestor: str) -> bool:
    return (
        ask_git(mirror, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
        is not None
    )


def _log(mirror: Path, span: str) -> Commits:
    if not (total := int(_git(mirror, span, "rev-list", "--count"))):
        return Commits([], 0)
    listed = _git(mirror, span, "log", f"--max-count={_MOST_LISTED}", f"--format={_FORMAT}")
    rows = (line.split("\0", 2) for line in listed.split("\n") if line)
    return Commits([Commit(*map(str.strip, row)) for row in rows], total)


def _git(mirror: Path, span: str, *arguments: str) -> str:
    if (output := ask_git(mirror, *arguments, "--end-of-options", span, "--")) is None:
        raise Conflict("The server's copy of the repository lacks one of the two commits.")
    return output.decode(errors="replace")
