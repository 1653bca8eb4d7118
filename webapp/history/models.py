from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.core.storage.sight import OUTSIDE
from webapp.runs.models import Run, of_run

BLOCK_BITS = 27
"""A block's id is its run's id and then this many bits, so the index is in the order of runs."""

search_fts = sa.table("search_fts", sa.column("rowid"), sa.column("words"), sa.column("search_fts"))
"""For each trigram, the blocks that have it. It holds no text and no positions."""

search_fts_terms = sa.table("search_fts_terms", sa.column("term"), sa.column("doc"))


class SearchBlock(Model):
    """A stretch of a run's events that the index treats as one document."""

    __tablename__ = "search_blocks"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    run_id: Mapped[int | None] = mapped_column(
        ForeignKey("runs.id", ondelete="SET NULL"), index=True
    )
    """None once the run is deleted, until the block has been taken out of the index."""
    first_seq: Mapped[int]
    last_seq: Mapped[int]
    words: Mapped[bytes]
    """Its distinct words, compressed. SQLite needs them again to take the block out."""


class SearchBacklog(Model):
    """A run that is not wholly in the index yet. A search reads the rest of it directly."""

    __tablename__ = "search_backlog"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    next_seq: Mapped[int] = mapped_column(default=0)
    """The first event that is not indexed. Number 0 stands for the run's name."""


class HostVisit(Model):
    """How one host fared in one run. Skipped tasks do not count."""

    __tablename__ = "host_visits"
    __table_args__ = (
        Index(None, "host", "seen_at"),
        Index(None, "host", "reached_at"),
        Index(None, "host", "facts_at"),
        Index(None, "host", "scope", "failed_at", sqlite_where=sa.text("failed_at IS NOT NULL")),
        Index(None, "host", "scope", "worked_at", sqlite_where=sa.text("worked_at IS NOT NULL")),
        {"sqlite_with_rowid": False},
    )

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
    reached_at: Mapped[datetime | None]
    changed: Mapped[bool]
    failed_seq: Mapped[int | None]
    unreachable_seq: Mapped[int | None]
    facts_at: Mapped[datetime | None]
    facts_seq: Mapped[int | None]
    failed_at: Mapped[datetime | None]
    worked_at: Mapped[datetime | None]
    """When a task last succeeded on the host for real. In a playbook, reading does not count."""
    missed_seq: Mapped[int | None]
    """A result for which the host was unreachable, though the playbook ignored that."""
    scope: Mapped[str] = mapped_column(server_default=OUTSIDE)
    """The run's. A host of the same name in another environment is another host."""


class HostDrift(Model):
    """A host that a dry run would change, until a later run shows that this is over."""

    __tablename__ = "host_drift"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True, index=True)
    subject: Mapped[str] = mapped_column(index=True)
    """The template or playbook."""
    tasks: Mapped[str]
    """Its tags and the like. Empty if it ran all."""
    is_new: Mapped[bool]


class Interruption(Model):
    """A task that was under way on a host when its run was stopped. It has no result."""

    __tablename__ = "interruptions"
    __table_args__ = (Index(None, "host", "after_result"),)

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    seq: Mapped[int]
    """The task's own event."""
    after_result: Mapped[int]
    """The newest of all results at the time, which gives it a place among them."""


class Change(Model):
    """A task that changed a host for real, once for each file that it names."""

    __tablename__ = "changes"
    __table_args__ = tuple(
        Index(None, each, "time") for each in ("host", "path", "user", "template")
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(of_run(), index=True)
    seq: Mapped[int]
    time: Mapped[datetime] = mapped_column(index=True)
    host: Mapped[str]
    path: Mapped[str | None]
    interrupted: Mapped[bool]
    user: Mapped[str]
    template: Mapped[str | None]
    """These two repeat the run's, so that a rare one is found in its index."""


class ChangesBacklog(Model):
    """A run from before changes were listed, whose events have yet to be read for them."""

    __tablename__ = "changes_backlog"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    last_seq: Mapped[int]


class HostFact(Model):
    """The latest value of one fact of a host, among the runs of one scope."""

    __tablename__ = "host_facts"
    __table_args__ = (
        Index(None, "host"),
        Index(None, "run_id", "host"),
        {"sqlite_with_rowid": False},
    )

    # The name comes first, so that one fact of the whole fleet is read in one sweep.
    name: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(primary_key=True)
    """Whoever may see one run of a scope may see them all, so one row can stand for them."""
    prefix: Mapped[str] = mapped_column(primary_key=True)
    """The `ansible_` that the module put before the name, if it did."""
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"))
    """None once the run is deleted, until the value before it has been read from the events."""
    gathered_at: Mapped[datetime]
    value: Mapped[str]
    """As JSON."""


@sa.event.listens_for(Run, "after_insert")
def _add_to_backlog(_mapper: object, connection: sa.Connection, run: Run) -> None:
    connection.execute(sa.insert(SearchBacklog), {"run_id": run.id})
