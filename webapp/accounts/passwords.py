"""Users' passwords, and the one-time link with which one is chosen."""

import secrets
from datetime import timedelta
from functools import cache
from typing import Annotated

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field

from webapp.accounts import throttle
from webapp.accounts.models import BrowserSession, User
from webapp.accounts.tokens import digest_of
from webapp.core import audit
from webapp.core.problems import Conflict, Invalid, NotFound
from webapp.core.reading.fields import Schema
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.core.storage.off_loop import Lane
from webapp.core.web.permissions import Actor

SHORTEST_PASSWORD = 8
LONGEST_PASSWORD = 1000
SETUP_LINK_LIFETIME = timedelta(days=7)

Password = Annotated[str, Field(max_length=LONGEST_PASSWORD)]

_hasher = PasswordHasher()
_hashing = Lane("passwords", 1)  # A hash takes 64 MB, and has threads of its own.


class PasswordChange(Schema):
    current_password: Password
    password: Password


def set_password(user: User, password: str, by: Actor) -> None:
    """Change the password and end the user's browser sessions. The caller commits."""
    store_password(user, hash_password(user, password), by)


def hash_password(user: User, password: str) -> str:
    """The slow half of `set_password`, which writes nothing."""
    _require_local(user)
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        message = f"Choose at least {SHORTEST_PASSWORD} characters, and {LONGEST_PASSWORD} at most."
        raise Invalid("password", message)
    return _hashing.run(_hasher.hash, password)


def store_password(user: User, password_hash: str, by: Actor) -> None:
    user.password_hash = password_hash
    end_sessions(user)
    throttle.forgive_everywhere(user.name)
    audit.record(by, audit.Action.SET_PASSWORD, f"users/{user.name}")


def change_own_password(user: User, change: PasswordChange, by: Actor) -> None:
    """The current password is asked for, so that a borrowed browser or token is not enough."""
    _require_local(user)
    with throttle.attempt(user.name):
        if not password_matches(user, change.current_password):
            raise Invalid(
                "current_password",
                "This is not the current password. An admin can make a link to choose a new one.",
            )
        throttle.forgive_here(user.name)
        db.session.commit()
    set_password(user, change.password, by)
    db.session.commit()


def end_sessions(user: User) -> None:
    """Sign the user out everywhere, and void the link that would sign them in."""
    user.setup_digest = None
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.user_id == user.id))


def password_matches(user: User | None, password: str) -> bool:
    """Takes as long for an unknown user, so that the time does not tell which names exist."""
    stored = user.password_hash if user else None
    try:
        _hashing.run(_hasher.verify, stored or _hashing.run(_decoy_hash), password)
    except VerificationError:
        return False
    return stored is not None


def issue_setup_link(user: User, by: Actor) -> str:
    """The old password goes on working until the link is used."""
    _require_local(user)
    if user.disabled:
        raise Conflict(f"{user.name} is disabled, so a link would not work. Enable the user first.")
    audit.record(by, audit.Action.CREATE, f"users/{user.name}/password-link")
    return new_setup_link(user)


def new_setup_link(user: User) -> str:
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
