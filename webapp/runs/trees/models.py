from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed
from webapp.runs.models import of_run


class RunTree(Model):
    """Each run has its own copy, which goes when the run does."""

    __tablename__ = "run_trees"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    about: Mapped[dict[str, Any]]
    """A `TreeOut`."""


class TreePart(Model):
    """A piece of the archive, in Base64. A small one is sealed without holding anything up."""

    __tablename__ = "tree_parts"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str] = mapped_column(Sealed)
