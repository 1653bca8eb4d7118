from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed
from webapp.core.web.permissions import Permission
from webapp.runs.models import of_run


class Terms(Model):
    """What the gate must know of a run, beyond its own row."""

    __tablename__ = "terms"
    __table_args__ = (Index(None, "line", "age"), Index(None, "pipeline", "age"))

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    age: Mapped[int]
    """The id of the run with which a person, a push or a schedule first asked."""
    user_id: Mapped[int | None]
    """None for a schedule or a webhook."""
    permission: Mapped[Permission]
    """What that user must still have when it starts."""
    approval: Mapped[bool]
    """Whether its template or its step asks for one."""
    is_vetted: Mapped[bool]
    """See `vetting`."""
    is_approved: Mapped[bool]
    is_rollback: Mapped[bool]
    """Whether it undoes a step that has started in its environment."""
    rollbacks: Mapped[list[str]] = mapped_column(JSON, default=list)
    """The steps that its approver is shown, and approves with it."""
    recheck: Mapped[bool] = mapped_column(server_default="0")
    """For an apply, whether it looks again before it starts."""
    looked_at: Mapped[datetime | None]
    """When its second look was found to agree with its dry run."""
    stands_for_apply: Mapped[bool] = mapped_column(server_default="0", default=False)
    """For a first dry run that left nothing to do. It overtakes as its apply would have."""
    note: Mapped[str | None]
    """A remark for its approver."""
    place: Mapped[str]
    """`ENVIRONMENT/INVENTORY`, within which order is kept. A pipeline has its first step's."""
    line: Mapped[str | None]
    """Its template, unless that is independent."""
    pipeline: Mapped[str | None]
    """The same for its pipeline."""
    undoes: Mapped[list[str]] = mapped_column(JSON)
    """For a rollback, the templates of the steps that it undoes."""
    undoes_since: Mapped[datetime | None]
    """When the first of those started."""
    tasks: Mapped[str]
    """Its tags and the like. Empty if it runs all."""
    hosts: Mapped[list[str] | None]
    """Looked up only when another run of its line might have one of them."""


class DryRunBasis(Model):
    """What a dry run was made from, which its apply must find unchanged."""

    __tablename__ = "dry_run_bases"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    things: Mapped[dict[str, Any]] = mapped_column(Sealed)
    """See `snapshot`. It is sealed, since a digest would give a weak password away."""
    projects: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """What the worker found, as a job's `basis`."""
    hosts_left: Mapped[list[str] | None]
    """After an apply, those that can still be applied."""


class Pipeline(Model):
    """What a pipeline's run has beyond other runs and its steps."""

    __tablename__ = "pipelines"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    plan: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    """A `PipelinePlan`."""
    has_work: Mapped[bool] = mapped_column(default=True)
    """Whether the engine is to look at it, though none of its steps' runs has news."""
    speaker: Mapped[str | None]
    """The step whose log it is copying. The others' logs wait for their turn."""
