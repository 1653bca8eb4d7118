from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.core.storage.database import Model, now
from webapp.core.web.permissions import Role
from webapp.core.web.versions import version_of

_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class User(Model):
    __tablename__ = "users"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    disabled: Mapped[bool] = mapped_column(default=False)
    password_hash: Mapped[str | None]
    setup_digest: Mapped[str | None]
    """Of the one-time link with which the user chooses a password."""
    setup_expires_at: Mapped[datetime | None]
    oidc_identity: Mapped[str | None] = mapped_column(index=True, unique=True)
    """The issuer and the subject, for a user who signs in through single sign-on."""
    signed_in_at: Mapped[datetime | None]
    """When single sign-on last let them in."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    groups: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    """Those that an admin has set."""
    sso_groups: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    """Those that arrived at the last single sign-on."""

    @property
    def all_groups(self) -> list[str]:
        return sorted({*self.groups, *self.sso_groups})

    @property
    def version(self) -> str:
        """It changes with all that a PUT can set."""
        return version_of(
            self.id, self.role.value, self.disabled, self.password_hash, self.all_groups
        )


class Token(Model):
    __tablename__ = "tokens"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role | None]
    templates: Mapped[list[str] | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")


class BrowserSession(Model):
    """A sign-in. The cookie only points here, so deleting the row ends it."""

    __tablename__ = "browser_sessions"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined")


class SignInAttempt(Model):
    """A recent try of a password that has not proved right."""

    __tablename__ = "sign_in_attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(default=now)
    name_digest: Mapped[str]
    """Not the name itself, since people type passwords there by mistake."""
    address: Mapped[str]
