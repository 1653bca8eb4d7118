from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.common.masking import MASK
from webapp.core.storage.database import Model, db, now
from webapp.core.storage.encryption import Sealed
from webapp.core.storage.sight import OUTSIDE, current_sight, restrict
from webapp.core.web.versions import version_of

KINDS: dict[str, type["NamedThing"]] = {}
"""Each kind's model, by the first part of its paths."""


def _is_in(things: Any, environments: list[str]) -> sa.ColumnElement[bool]:
    own = sa.func.json_each(things.environments).table_valued("value")
    return sa.exists().where(own.c.value.in_(environments)).correlate_except(own)


class NamedThing(Model):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    name: Mapped[str] = mapped_column(unique=True, sort_order=-1)
    with_secrets: Mapped[dict[str, Any]] = mapped_column("body", Sealed, deferred=True)
    """The body of its PUT."""
    masked: Mapped[dict[str, Any]] = mapped_column("shown")
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)
    environments: Mapped[list[str]] = mapped_column(
        default=lambda: [OUTSIDE], server_default='[""]'
    )
    """Those that it is in: see `placement`. Only a template can be in several."""
    managed_by: Mapped[str | None]
    """The project whose `config` file has it. Nothing else may change it."""

    saved_by_admin: Mapped[bool] = mapped_column(default=False, server_default="0")
    """Whether it was an admin who last saved it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        KINDS[cls.__tablename__] = cls
        restrict(cls, _is_in)

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        """The paths of the things that it uses together, for each way in which it can be used."""
        return [uses]

    @property
    def path(self) -> str:
        return f"{self.__tablename__}/{self.name}"

    @property
    def visible_to_reader(self) -> dict[str, Any]:
        """`masked`, without the names of things that the reader may not see."""
        return self.masked

    @property
    def visible_manager(self) -> str | None:
        """`managed_by`, masked if the reader may not see that project."""
        if self.managed_by is None or current_sight() is None:
            return self.managed_by
        name = KINDS["projects"].name
        return db.session.scalar(sa.select(name).where(name == self.managed_by)) or MASK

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
