from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model, now


class AuditEntry(Model):
    """Triggers refuse to change or delete one."""

    __tablename__ = "audit"
    __table_args__ = {"sqlite_autoincrement": True}

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(default=now)
    user: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]
    target: Mapped[str]
    details: Mapped[dict[str, Any]]
    changes: Mapped[dict[str, Any] | None]
    token: Mapped[dict[str, Any] | None]
    """The id and the name of the token that was used."""
