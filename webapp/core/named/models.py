from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model, now
from webapp.core.storage.encryption import Sealed
from webapp.core.web.versions import version_of


class NamedThing(Model):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    name: Mapped[str] = mapped_column(unique=True, sort_order=-1)
    body: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    """What was PUT, secrets and all."""
    shown: Mapped[dict[str, Any]]
    """The same with its secrets masked."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def version(self) -> str:
        return version_at(self.updated_at)


def version_at(saved_at: datetime) -> str:
    return version_of(saved_at.isoformat())


class Use(Model):
    """One thing's need of another, which keeps that one from being deleted.

    Both sides are paths under the API, such as `inventories/prod` or `runs/7`.
    """

    __tablename__ = "uses"
    __table_args__ = (Index(None, "used"),)

    user: Mapped[str] = mapped_column(primary_key=True)
    used: Mapped[str] = mapped_column(primary_key=True)
