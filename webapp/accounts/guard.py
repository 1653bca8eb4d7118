"""The check before every request: who is asking, and may they?"""

from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa
from flask import Flask, current_app, g, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_wtf.csrf import generate_csrf, validate_csrf
from wtforms import ValidationError

from webapp.accounts.models import BrowserSession, Token, User
from webapp.accounts.sandbox_need import sandbox_is_on
from webapp.accounts.sessions import COOKIE_KEY, LIFETIME
from webapp.accounts.standings import actor_of, is_the_same_person
from webapp.accounts.tokens import digest_of
from webapp.core.problems import Forbidden, NotSignedIn, StaleForm
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import see_nothing_by_default
from webapp.core.web.api_blueprint import PREFIX
from webapp.core.web.permissions import Actor, Permission, Role
from webapp.core.web.receiving import receive_body

_READING = ("GET", "HEAD", "OPTIONS")
_LAST_USE_PRECISION = timedelta(minutes=1)


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        # Also when HTTPS is known only from a trusted proxy, and not from PLAYDECK_URL.
        return super().get_cookie_secure(app) or request.is_secure


def init_guard(app: Flask) -> None:
    app.config.update(
        PERMANENT_SESSION_LIFETIME=LIFETIME,
        SESSION_REFRESH_EACH_REQUEST=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.session_interface = _Cookies()
    see_nothing_by_default(app)
    app.before_request(_guard)
    app.jinja_env.globals.update(
        csrf_token=generate_csrf, Permission=Permission, sandbox_is_on=sandbox_is_on
    )
    app.context_processor(lambda: {"actor": g.get("actor")})


def as_now(actor: Actor) -> Actor | None:
    """For a stream, which outlives its request: the actor afresh, if they are still let in."""
    if actor.token_id:
        current = _actor_of_token(db.session.get(Token, actor.token_id))
    else:
        current = _actor_of_session(db.session.get(BrowserSession, actor.session_id))
    return current if current and is_the_same_person(current, actor) else None


def _guard() -> None:
    if request.endpoint == "static":
        return
    g.actor = actor = _identify()
    g.sight = actor.sight if actor else frozenset()
    if request.endpoint is None:
        return  # Flask answers 404 or 405.
    permission = getattr(current_app.view_functions[request.endpoint], "permission", None)
    if permission is None:
        raise Forbidden("This route declares no permission.")
    if permission is not Permission.PUBLIC:
        if actor is None:
            raise NotSignedIn(
                g.get("why_not_signed_in", "The token is wrong, expired or revoked.")
                if "Authorization" in request.headers
                else "Send a token as `Authorization: Bearer TOKEN`, or sign in."
            )
        actor.require_somewhere(permission)
        g.permission = permission
        if not request.path.startswith(PREFIX):
            # Any page may show other runs beside the one that was asked for.
            actor.require(Permission.READ_HISTORY)
    receive_body()
    is_webhook = permission is Permission.PUBLIC and request.path.startswith(PREFIX)
    if request.method not in _READING and not (actor and actor.token_id) and not is_webhook:
        _check_csrf()


def _identify() -> Actor | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        token = db.session.scalar(sa.select(Token).where(Token.digest == digest_of(secret.strip())))
        if (actor := _actor_of_token(token)) and token:
            _note_use(token)
        elif token and _has_stayed_away(token.user):
            g.why_not_signed_in = (
                f"This token has stopped, because {token.user.name} has not signed in for "
                f"{settings().oidc_token_days} days. It works again once they do."
            )
        return actor
    if cookie := session.get(COOKIE_KEY):
        mine = sa.select(BrowserSession).where(BrowserSession.digest == digest_of(cookie))
        return _actor_of_session(db.session.scalar(mine))
    return None


def _actor_of_token(token: Token | None) -> Actor | None:
    if token is None or token.user.disabled or (token.expires_at and token.expires_at <= now()):
        return None
    if _has_stayed_away(token.user):
        return None
    ceiling = token.role or (Role.ADMIN if token.templates is None else Role.OPERATOR)
    return replace(
        actor_of(token.user, ceiling),
        token_id=token.id,
        token_name=token.name,
        templates=None if token.templates is None else tuple(token.templates),
    )


def _has_stayed_away(user: User) -> bool:
    """We hear that the provider has removed somebody only when they try to sign in."""
    days, last = settings().oidc_token_days, user.signed_in_at
    return bool(days and last and user.oidc_identity and (now() - last).days >= days)


def _actor_of_session(signed_in: BrowserSession | None) -> Actor | None:
    if signed_in is None or signed_in.user.disabled or signed_in.expires_at <= now():
        return None
    return replace(actor_of(signed_in.user), session_id=signed_in.id)


def _note_use(token: Token) -> None:
    if token.last_used_at and now() - token.last_used_at < _LAST_USE_PRECISION:
        return
    # Reading must go on working while the database is locked or full, so never wait for this.
    connection = db.session.connection()
    patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
    connection.exec_driver_sql("PRAGMA busy_timeout = 50")
    try:
        try:
            connection.execute(sa.update(Token).filter_by(id=token.id).values(last_used_at=now()))
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {patience}")
        db.session.commit()
    except sa.exc.OperationalError:
        db.session.rollback()


def _check_csrf() -> None:
    try:
        validate_csrf(request.headers.get("X-CSRFToken") or request.form.get("csrf_token"))
    except ValidationError:
        raise StaleForm("The CSRF token is missing or stale. Reload the page.") from None
