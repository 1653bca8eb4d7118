from datetime import datetime
from enum import StrEnum, auto

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model, now
from webapp.core.storage.sight import is_in_one_of, restrict


class WebhookOutcome(StrEnum):
    STARTED = auto()
    IGNORED = auto()
    REFUSED = auto()


class WebhookDelivery(Model):
    """A request that had the right secret."""

    __tablename__ = "webhook_deliveries"
    __table_args__ = (UniqueConstraint("template_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    template_id: Mapped[int] = mapped_column(ForeignKey("templates.id", ondelete="CASCADE"))
    fingerprint: Mapped[str | None]
    """Only of one that started a run, so that any other can be delivered again."""
    received_at: Mapped[datetime] = mapped_column(default=now)
    ref: Mapped[str | None]
    commit: Mapped[str | None]
    before: Mapped[str | None]
    outcome: Mapped[WebhookOutcome]
    message: Mapped[str]
    run_id: Mapped[int | None]
    environment: Mapped[str | None]
    """In which it ran, or would have. The record stays there when the template moves."""


restrict(WebhookDelivery, is_in_one_of)
