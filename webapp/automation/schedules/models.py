from datetime import datetime
from enum import StrEnum, auto

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.storage.database import Model


class Schedule(NamedThing):
    __tablename__ = "schedules"

    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """The next time to fire, or None while it is disabled."""
    last_run_id: Mapped[int | None]


class FiringOutcome(StrEnum):
    STARTED = auto()
    SKIPPED = auto()
    REFUSED = auto()


class Firing(Model):
    """What became of one of a schedule's times."""

    __tablename__ = "schedule_firings"

    id: Mapped[int] = mapped_column(primary_key=True)
    schedule_id: Mapped[int] = mapped_column(
        ForeignKey("schedules.id", ondelete="CASCADE"), index=True
    )
    due_at: Mapped[datetime]
    outcome: Mapped[FiringOutcome]
    message: Mapped[str | None]
    run_id: Mapped[int | None]
