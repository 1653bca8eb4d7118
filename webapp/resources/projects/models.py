from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing


class Project(NamedThing):
    """The columns say what the last sync found. A run fetches for itself, and reads none."""

    __tablename__ = "projects"

    commit: Mapped[str | None]
    playbooks: Mapped[list[str] | None] = mapped_column(deferred=True)
    """From a sync by release 0.1. It is shown until the next fetch."""
    synced_at: Mapped[datetime | None]
    sync_error: Mapped[str | None]
