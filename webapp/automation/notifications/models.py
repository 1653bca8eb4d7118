from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.storage.database import Model, now


class Notification(NamedThing):
    __tablename__ = "notifications"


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
    message: Mapped[dict[str, Any]]
    status: Mapped[DeliveryStatus] = mapped_column(default=DeliveryStatus.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)
