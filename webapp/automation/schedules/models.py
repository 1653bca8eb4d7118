from datetime import datetime
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.automation.templates.models import Template
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.storage.database import Model, db
from webapp.core.storage.sight import is_in_one_of, restrict


class Schedule(NamedThing):
    __tablename__ = "schedules"

    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """The next time to fire, or None while it is disabled."""
    last_run_id: Mapped[int | None]
    paused_by: Mapped[str | None]
    """Apart from its body, so that it holds whatever a project's file says."""
    paused_at: Mapped[datetime | None]

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        """Of a template that serves several environments, it uses only one inventory."""
        template = db.session.scalar(sa.select(Template).filter_by(name=shown["template"]))
        if template is None:
            return [set()]
        if template.is_pipeline:
            return template.combinations(template.name, template.masked, set())
        inventory = shown.get("inventory") or template.masked["run"].get("inventory")
        if template.masked.get("inventories") and not inventory:
            # The template has given up its own inventory. That must not bring the schedule out.
            placed = db.session.scalar(sa.select(cls.environments).filter_by(name=name)) or []
            return [{f"{ENVIRONMENTS}/{each}" for each in placed}]
        return [template.used_with(inventory)]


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
    environment: Mapped[str | None]
    """The schedule's at that time. The record stays there when the schedule moves."""


restrict(Firing, is_in_one_of)
