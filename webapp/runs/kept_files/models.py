from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.runs.models import of_run


class KeptFile(Model):
    """It is stored after its parts."""

    __tablename__ = "kept_files"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]
    size: Mapped[int]
    withheld: Mapped[str | None]
    """Why only the editors of its run's environment may download it."""


class KeptPart(Model):
    __tablename__ = "kept_parts"
    __table_args__ = (Index(None, "run_id", "number", "position", unique=True),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(of_run())
    number: Mapped[int]
    """That of its file."""
    position: Mapped[int]
    """Where it stood in the run's pack."""
    compressed: Mapped[bytes]
