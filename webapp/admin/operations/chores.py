"""Deleting old runs, and giving their space back to the disk."""

import logging
import time
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.core.background import Chore
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.rundir.vocabulary import UNENDED
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.delete import remove_runs
from webapp.runs.models import Run

log = logging.getLogger(__name__)

# Small steps with a pause between, so that accepting a run never waits long for the write lock.
_RUNS_AT_ONCE = 20
_PAGES_AT_ONCE = 2000
_PAUSE_SECONDS = 0.05


def apply_retention() -> int:
    """Delete the ended runs that are too old or too many. Return how many."""
    config = settings()
    # A step's run goes with its pipeline.
    ended = sa.select(Run.id).where(Run.status.not_in(UNENDED), Run.parent.is_(None))
    rules: list[sa.ColumnElement[bool]] = []
    if config.retention_days:
        cutoff = now() - timedelta(days=config.retention_days)
        rules.append((Run.created_at < cutoff) & (Run.finished_at < cutoff))
    if config.retention_runs:
        newest_too_many = ended.order_by(Run.id.desc()).offset(config.retention_runs).limit(1)
        rules.append(Run.id <= (db.session.scalar(newest_too_many) or 0))
    owner = aliased(Run)
    with_jobs = sa.select(sa.func.coalesce(owner.parent, owner.id)).join_from(AsyncJob, owner)
    polled = Run.id.in_(with_jobs.where(AsyncJob.next_check_at.is_not(None)))
    deleted = 0
    for rule in rules:
        while run_ids := db.session.scalars(ended.where(rule, ~polled).limit(_RUNS_AT_ONCE)).all():
            remove_runs(run_ids)
            deleted += len(run_ids)
            time.sleep(_PAUSE_SECONDS)
    if deleted:
        log.info("Retention deleted %d runs", deleted)
    _give_space_back()
    return deleted


def _give_space_back() -> None:
    def free_pages() -> int:
        return int(db.session.scalar(sa.text("PRAGMA freelist_count")))

    if not (left := free_pages()):
        return
    for _ in range(0, left, _PAGES_AT_ONCE):
        # As a script, because a plain `execute` would stop after the first page.
        connection = db.session.connection().connection
        connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        time.sleep(_PAUSE_SECONDS)
    db.session.execute(sa.text("PRAGMA wal_checkpoint(PASSIVE)"))
    db.session.commit()


chores = [Chore("retention", every=60.0, work=apply_retention)]
