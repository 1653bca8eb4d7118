from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.web.permissions import Role


class Project(NamedThing):
    """The columns say what the last sync found. A run fetches for itself, and reads none."""

    __tablename__ = "projects"

    commit: Mapped[str | None]
    playbooks: Mapped[list[str] | None] = mapped_column(deferred=True)
    """From a sync by release 0.1. It is shown until the next fetch."""
    synced_at: Mapped[datetime | None]
    sync_error: Mapped[str | None]
    config_user_id: Mapped[int | None]
    """Who set `config`. The file acts with their rights."""
    config_ceiling: Mapped[Role | None]
    """The limit of the token with which they did."""
    config_state: Mapped[dict[str, Any] | None]
    """A `ConfigState`, or None until the file has been tried."""
