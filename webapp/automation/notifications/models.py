from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.named.uses import in_sight
from webapp.core.storage.database import Model, now
from webapp.core.storage.sight import is_in_one_of, restrict


class Notification(NamedThing):
    __tablename__ = "notifications"

    saved_by: Mapped[int | None]
    """The id of the user who saved it last. It tells of no more than they may see."""

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        """A notification only names templates, so it is not in their environments."""
        return [{path for path in uses if path.startswith(f"{ENVIRONMENTS}/")}]

    @property
    def visible_to_reader(self) -> dict[str, Any]:
        paths = in_sight([f"templates/{each}" for each in self.masked["templates"]])
        return self.masked | {"templates": [path.partition("/")[2] for path in paths]}


class DeliveryStatus(StrEnum):
    PENDING = auto()
    SENT = auto()
    FAILED = auto()


class NotificationDelivery(Model):
    """One message for one notification. It is stored first, so that it outlives a restart."""

    __tablename__ = "notification_deliveries"
    __table_args__ = {"sqlite_autoincrement": True}

    id: Mapped[int] = mapped_column(primary_key=True)
    notification_id: Mapped[int] = mapped_column(
        ForeignKey("notifications.id", ondelete="CASCADE"), index=True
    )
    run_id: Mapped[int | None]
    environment: Mapped[str | None]
    message: Mapped[dict[str, Any]]
    status: Mapped[DeliveryStatus] = mapped_column(default=DeliveryStatus.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)


restrict(NotificationDelivery, is_in_one_of)
