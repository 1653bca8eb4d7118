"""Users' passwords, and the one-time link with which one is chosen."""

import secrets
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from webapp.accounts import audit
from webapp.accounts.models import BrowserSession, User
from webapp.accounts.tokens import digest_of
from webapp.problems import Invalid, NotFound
from webapp.settings import settings
from webapp.storage.database import db
from webapp.storage.threads import off_loop
from webapp.web.permissions import Actor

SHORTEST_PASSWORD = 8

_hasher = PasswordHasher()


def set_password(user: User, password: str, by: Actor) -> None:
    """Change the password and end the user's browser sessions. The caller commits."""
    if len(password) < SHORTEST_PASSWORD:
        raise Invalid("password", f"Choose at least {SHORTEST_PASSWORD} characters.")
    user.password_hash = off_loop(_hasher.hash, password)
    user.setup_digest = None
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.user_id == user.id))
    audit.record(by, audit.Action.SET_PASSWORD, f"users/{user.name}")


def password_matches(user: User | None, password: str) -> bool:
    """Takes as long for an unknown user, so that the time does not tell which names exist."""
    stored = user.password_hash if user else None
    try:
        off_loop(_hasher.verify, stored or off_loop(_decoy_hash), password)
    except VerificationError:
        return False
    return stored is not None


def new_setup_link(user: User) -> str:
    secret = secrets.token_urlsafe(32)
    user.setup_digest = digest_of(secret)
    db.session.commit()
    return f"{settings().public_url}/setup?token={secret}"


def user_of_setup_link(secret: str) -> User:
    user = db.session.scalar(sa.select(User).where(User.setup_digest == digest_of(secret)))
    if user is None:
        raise NotFound(
            "This link has been used, or a newer one has replaced it. "
            "`playdeck users reset-password NAME` prints another."
        )
    return user


@cache
def _decoy_hash() -> str:
    return _hasher.hash(secrets.token_hex())
