from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model, now
from webapp.core.storage.encryption import Sealed


class GeneratedPassword(Model):
    """A file of Ansible's `password` lookup. It outlives its project and its environment."""

    __tablename__ = "generated_passwords"

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    scope: Mapped[str]
    """Its environment, or an empty text."""
    path: Mapped[str]
    content: Mapped[str] = mapped_column(Sealed, deferred=True)
    used_with: Mapped[list[str]] = mapped_column(default=list)
    """For each way in which runs have used it, the paths of their saved things, one on a line."""
    hosts: Mapped[list[str]] = mapped_column(default=list)
    """Some of those in the inventories of these runs."""
    plain_copy: Mapped[str | None]
    """The file that a run outside the sandbox has left it in, on the server."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)

    __table_args__ = (Index(None, "project", "scope", "path", unique=True),)


class PasswordSeed(Model):
    """What the next new passwords follow from. A removal replaces it, or they would come back."""

    __tablename__ = "password_seeds"

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    scope: Mapped[str]
    seed: Mapped[str] = mapped_column(Sealed)

    __table_args__ = (Index(None, "project", "scope", unique=True),)
