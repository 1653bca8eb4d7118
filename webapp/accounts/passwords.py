"""Users' passwords, and the one-time link with which one is chosen."""

import secrets
from datetime import timedelta
from functools import cache
from typing import Annotated

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field

from webapp.accounts import audit
from webapp.accounts.models import BrowserSession, User
from webapp.accounts.tokens import digest_of
from webapp.problems import Conflict, Invalid, NotFound
from webapp.settings import settings
from webapp.storage.database import db, now
from webapp.storage.threads import off_loop
from webapp.web.permissions import Actor

SHORTEST_PASSWORD = 8
SETUP_LINK_LIFETIME = timedelta(days=7)

Password = Annotated[str, Field(max_length=1000)]

_hasher = PasswordHasher()


def set_password(user: User, password: str, by: Actor) -> None:
    """Change the password and end the user's browser sessions. The caller commits."""
    _require_local(user)
    if len(password) < SHORTEST_PASSWORD:
        raise Invalid("password", f"Choose at least {SHORTEST_PASSWORD} characters.")
    user.password_hash = off_loop(_hasher.hash, password)
    end_sessions(user)
    audit.record(by, audit.Action.SET_PASSWORD, f"users/{user.name}")


def end_sessions(user: User) -> None:
    """Sign the user out everywhere, and void the link that would sign them in."""
    user.setup_digest = None
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.user_id == user.id))


def password_matches(user: User | None, password: str) -> bool:
    """Takes as long for an unknown user, so that the time does not tell which names exist."""
    stored = user.password_hash if user else None
    try:
        off_loop(_hasher.verify, stored or off_loop(_decoy_hash), password)
    except VerificationError:
        return False
    return stored is not None


def new_setup_link(user: User) -> str:
    _require_local(user)
    secret = secrets.token_urlsafe(32)
    user.setup_digest = digest_of(secret)
    user.setup_expires_at = now() + SETUP_LINK_LIFETIME
    db.session.commit()
    return f"{settings().public_url}/setup?token={secret}"


def user_of_setup_link(secret: str) -> User:
    linked = sa.select(User).filter_by(setup_digest=digest_of(secret), disabled=False)
    user = db.session.scalar(linked.where(User.setup_expires_at > now()))
    if user is None:
        raise NotFound(
            "This link has been used or has expired, or a newer one has replaced it. "
            "`playdeck users reset-password NAME` prints another."
        )
    return user


def _require_local(user: User) -> None:
    # With a password, the user could still get in after the provider had shut them out.
    if user.oidc_identity:
        raise Conflict(f"{user.name} signs in through single sign-on, and has no password here.")


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_hex())
