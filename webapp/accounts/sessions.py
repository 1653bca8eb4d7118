"""Signing in and out in a browser."""

import secrets
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from flask import request, session

from webapp.accounts import throttle
from webapp.accounts.models import BrowserSession, User
from webapp.accounts.passwords import password_matches
from webapp.accounts.tokens import digest_of
from webapp.accounts.users import find_user
from webapp.core import audit
from webapp.core.problems import NotSignedIn
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor, Role

LIFETIME = timedelta(days=14)
SSO_LIFETIME = timedelta(hours=12)
"""Shorter, because the provider's changes reach us only at a sign-in."""

COOKIE_KEY = "session"


def sign_in(name: str, password: str) -> None:
    with throttle.attempt(name):
        user = find_user(name)
        if password_matches(user, password) and user:
            throttle.forgive_here(name)
            # The password may have been changed, to lock this very person out, during the check.
            unchanged = {"id": user.id, "password_hash": user.password_hash, "disabled": False}
            if db.session.scalar(sa.select(User.id).filter_by(**unchanged)):
                start_session(user)
                return
            db.session.rollback()
    # A name that no user has may be a password typed in the wrong field.
    note_failure(name if user else "(unknown)")
    raise NotSignedIn("The user name or the password is wrong.")


def note_failure(name: str, **details: Any) -> None:
    _record(name, audit.Action.SIGN_IN_FAILED, **details)
    db.session.commit()


def start_session(user: User) -> None:
    secret = secrets.token_urlsafe(32)
    replaced = BrowserSession.digest == digest_of(session.get(COOKIE_KEY, ""))
    db.session.execute(
        sa.delete(BrowserSession).where((BrowserSession.expires_at < now()) | replaced)
    )
    expires_at = now() + (SSO_LIFETIME if user.oidc_identity else LIFETIME)
    db.session.add(BrowserSession(user=user, digest=digest_of(secret), expires_at=expires_at))
    _record(user.name, audit.Action.SIGN_IN, sso=bool(user.oidc_identity) or None)
    db.session.commit()
    session.clear()
    session.permanent = True
    session[COOKIE_KEY] = secret


def sign_out(by: Actor) -> None:
    db.session.execute(sa.delete(BrowserSession).where(BrowserSession.id == by.session_id))
    _record(by.name, audit.Action.SIGN_OUT)
    db.session.commit()
    session.clear()


def _record(name: str, action: audit.Action, **details: Any) -> None:
    by = Actor(name, Role.VIEWER)
    audit.record(by, action, f"users/{name}", address=request.remote_addr, **details)
