"""What a launch fixes, so that what is approved is what runs, and what has changed since."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.automation.launch import folder_copies
from webapp.automation.launch.models import DryRunBasis
from webapp.core.named.models import KINDS
from webapp.core.named.uses import in_words
from webapp.core.reading.parse_cache import remembered_as
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.history.models import HostVisit
from webapp.resources.projects.sync import resolve_with_requirements
from webapp.rundir.deferred import PLACEHOLDER
from webapp.rundir.job import Job, Source
from webapp.runs.models import Run, RunHost

KEYS, FINGERPRINT_KEY = "keys", "fingerprint_key"
_NO_THINGS = (KEYS, FINGERPRINT_KEY)
_NO_PART_OF_A_RUN = ("title", "description", "webhook", "environment")


class PinnedFiles(NamedTuple):
    commit: str | None
    folder_copy: str | None = None


def sources_of(job: Job) -> list[Source]:
    return [each for each in (job.project, job.inventory_project) if each]


def pin_of(source: Source) -> str:
    """Under which a pipeline has its commit. A step that names another ref has that ref's."""
    return f"{source.name}\n{source.git_url}\n{source.ref or ''}"


@contextmanager
def pinned(job: Job, is_fixed: bool, archive: str = "") -> Iterator[PinnedFiles]:
    """Point the job at commits and at copies of folders. Store its run inside the block.

    An apply has its dry run's commits, and a step its pipeline's. For those, give `is_fixed`.
    `archive` is that of a working tree.
    """
    sources = sources_of(job)
    for source in () if is_fixed else sources:
        found = resolve_with_requirements(
            replace(source, archive=archive) if source.tree else source, job.environment
        )
        source.branches = found.branches
        if source.git_url:
            # Checked here and not again: its branch may be gone by the time it is approved.
            source.ref, source.published_only = found.commit, False
    commit = job.project.ref if job.project else None
    if not any(source.folder for source in sources):
        yield PinnedFiles(commit)
        return
    with folder_copies.new_copy() as copy:
        for source in sources:
            if source.folder:
                folder_copies.copy_folder(Path(source.folder), copy / source.name)
                source.folder = str(copy / source.name)
        yield PinnedFiles(commit, copy.name)


def fingerprints_of(paths: Iterable[str], job: Job) -> dict[str, Any]:
    """By path. A key's file can be replaced with no save, so the keys count by themselves too."""
    keys = {each.public_key or "" for each in job.logins}
    known = sorted(each for each in keys if not PLACEHOLDER.search(each))
    return {path: fingerprint(path) for path in set(paths)} | {KEYS: digest(known)}


def fingerprint(path: str) -> str | None:
    """Saving a thing unchanged does not change it."""
    plural, _, name = path.partition("/")
    things = KINDS[plural].__table__.c
    about = sa.select(things.updated_at, sa.func.length(things.shown)).where(things.name == name)
    if (row := db.session.execute(about).first()) is None:
        return None
    body = sa.select(things.body).where(things.name == name)
    saved_at, size = row
    key = fingerprint, path, saved_at
    return remembered_as(key, size, lambda: fingerprint_of(db.session.scalar(body) or {}))


def fingerprint_of(body: dict[str, Any]) -> str:
    return digest({k: v for k, v in body.items() if v and k not in _NO_PART_OF_A_RUN})


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def changed_things(dry_run_id: int) -> str | None:
    """Like `changed_host`, it asks only the database, so that it works under the write lock."""
    with seeing_everything():
        if (dry_run := db.session.get(Run, dry_run_id)) is None:
            return f"The dry run {dry_run_id} has been deleted."
        if (basis := db.session.get(DryRunBasis, dry_run_id)) is None:
            return f"An earlier release made run {dry_run_id}, and kept too little of it."
        was = {path: each for path, each in sorted(basis.things.items()) if path not in _NO_THINGS}
        if dry_run.parent and (dry_run.apply_pending or dry_run.continued_in):
            was.pop(f"templates/{dry_run.template}")  # The step goes on with its own copy.
        changed = [in_words(path) for path in was if fingerprint(path) != was[path]]
        return f"Changed since the dry run: {', '.join(changed)}." if changed else None


def changed_host(dry_run_id: int, among: Sequence[str] | None) -> tuple[int, str] | None:
    """The latest run that has changed one of its hosts since, and that host."""
    dry_run, other = aliased(Run), aliased(Run)
    changed = (
        sa.select(HostVisit.run_id, HostVisit.host)
        .join_from(RunHost, HostVisit, HostVisit.host == RunHost.host)
        .join(dry_run, dry_run.id == RunHost.run_id)
        .join(other, other.id == HostVisit.run_id)
        .where(RunHost.run_id == dry_run_id, HostVisit.seen_at > dry_run.started_at)
        .where(HostVisit.changed, ~other.is_check, HostVisit.scope == RunHost.scope)
        .where(other.applies.is_distinct_from(dry_run_id))
    )
    if among:
        listed = sa.func.json_each(sa.literal(list(among), sa.JSON)).table_valued("value")
        changed = changed.where(RunHost.host.in_(sa.select(listed.c.value)))
    with seeing_everything():
        found = db.session.execute(changed.order_by(HostVisit.run_id.desc())).first()
    return (found[0], found[1]) if found else None
