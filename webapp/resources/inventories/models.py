from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.storage.database import Model


class Inventory(NamedThing):
    __tablename__ = "inventories"


class HostList(Model):
    """An inventory's hosts with their groups, as they were last listed. No run uses it."""

    __tablename__ = "host_lists"

    inventory_id: Mapped[int] = mapped_column(
        ForeignKey("inventories.id", ondelete="CASCADE"), primary_key=True
    )
    hosts: Mapped[dict[str, Any]]
    listed_at: Mapped[datetime]
