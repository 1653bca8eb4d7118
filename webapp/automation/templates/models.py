from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed
from webapp.runs.models import of_run


class Template(NamedThing):
    __tablename__ = "templates"


class TemplateLaunch(Model):
    """What a run of a template has beyond other runs."""

    __tablename__ = "template_launches"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    template: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    """The template as it was at the launch, without its webhook."""
    folder_copy: Mapped[str | None]
    """For a run with approval, the name of the copy of its folder projects."""
    approved_by: Mapped[str | None]
    approved_at: Mapped[datetime | None]
