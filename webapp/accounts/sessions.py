"""Signing in and out in a browser."""

import secrets
from datetime import timedelta

import sqlalchemy as sa
from flask import session

from webapp.accounts import audit
from webapp.accounts.models import BrowserSession, User
from webapp.accounts.passwords import password_matches
from webapp.accounts.tokens import digest_of
from webapp.accounts.users import find_user
from webapp.problems import NotSignedIn
from webapp.storage.database import db, now
from webapp.web.permissions import Actor

LIFETIME = timedelta(days=14)
COOKIE_KEY = "session"


def sign_in(name: str, password: str) -> None:
    user = find_user(name)
    if not password_matches(user, password) or user is None or user.disabled:
        raise NotSignedIn("The user name or the password is wrong.")
    start_session(user)


def start_session(user: User) -> None:
    secret = secrets.token_urlsafe(32)
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.expires_at < now()))
    db.session.add(BrowserSession(user=user, digest=digest_of(secret), expires_at=now() + LIFETIME))
    audit.record(Actor(user.name, user.role), audit.Action.SIGN_IN, f"users/{user.name}")
    db.session.commit()
    session.clear()
    session.permanent = True
    session[COOKIE_KEY] = secret


def sign_out(by: Actor) -> None:
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.id == by.session_id))
    audit.record(by, audit.Action.SIGN_OUT, f"users/{by.name}")
    db.session.commit()
    session.clear()
