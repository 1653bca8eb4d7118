from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed
from webapp.runs.models import of_run


class DryRunBasis(Model):
    """What a dry run was made from, which its apply must find unchanged."""

    __tablename__ = "dry_run_bases"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    things: Mapped[dict[str, Any]] = mapped_column(Sealed)
    """See `fingerprints`. It is sealed, since a digest would give a weak password away."""
    projects: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """What the worker found, as a job's `basis`."""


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
