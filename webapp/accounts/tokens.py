"""API tokens. Only a digest is stored, so a token is shown once."""

import hashlib
import secrets
from datetime import datetime
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from webapp.accounts.models import Token, User
from webapp.accounts.sandbox_need import admit_to_team, sandbox_is_on
from webapp.accounts.standings import actor_of
from webapp.core import audit
from webapp.core.problems import Forbidden, Invalid, NotFound
from webapp.core.reading.fields import Line, Moment, Schema
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor, Role
from webapp.rundir.events import timestamp


class TokenIn(Schema):
    name: Line
    expires_at: Moment | None = None
    role: Role | None = Field(None, description="Act with this role at most.")
    templates: Annotated[list[Line], Field(min_length=1, max_length=100)] | None = Field(
        None, description="Only launch these templates, and read and control their runs."
    )


class NewToken(NamedTuple):
    token: Token
    secret: str
    warnings: list[str]


def digest_of(secret: str) -> str:
    # The secrets are random and long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(user: User, wanted: TokenIn, by: Actor) -> NewToken:
    _check_limits(user, wanted)
    _check_expiry(wanted.expires_at, by)
    warnings = admit_to_team() if wanted.role is Role.EDITOR and not sandbox_is_on() else []
    secret = f"pd_{secrets.token_urlsafe(32)}"
    token = Token(user=user, digest=digest_of(secret), **wanted.model_dump())
    db.session.add(token)
    db.session.flush()
    path = f"users/{user.name}/tokens/{token.id}"
    audit.record(by, audit.Action.CREATE, path, **wanted.as_given())
    db.session.commit()
    return NewToken(token, secret, warnings)


def list_tokens(user: User, after: int = 0, limit: int | None = None) -> list[Token]:
    mine = sa.select(Token).where(Token.user_id == user.id, Token.id > after)
    return list(db.session.scalars(mine.order_by(Token.id).limit(limit)))


def revoke_token(user: User, token_id: int, by: Actor) -> None:
    token = db.session.get(Token, token_id)
    if token is None or token.user_id != user.id:
        raise NotFound(f"{user.name} has no token {token_id}.")
    db.session.delete(token)
    audit.record(by, audit.Action.DELETE, f"users/{user.name}/tokens/{token_id}", name=token.name)
    db.session.commit()


def highest_role(user: User) -> Role:
    """The most that a token of this user can be limited to."""
    roles = [user.role]
    for each in actor_of(user).standings if user.id else ():
        # Only a token that may act as an editor approves.
        roles += [each.role, Role.EDITOR if each.approves else each.role]
    return max(roles, key=lambda each: each.rank)


def _check_limits(user: User, wanted: TokenIn) -> None:
    highest = highest_role(user)
    if wanted.role and wanted.role.rank > highest.rank:
        message = f"A token cannot do more than its user, and {user.name}'s role is {highest}."
        raise Invalid("role", message)
    if wanted.templates and wanted.role and wanted.role.rank > Role.OPERATOR.rank:
        message = "A token for given templates acts as an operator at most. Leave `role` out."
        raise Invalid("role", message)


def _check_expiry(expires_at: datetime | None, by: Actor) -> None:
    if expires_at and expires_at <= now():
        raise Invalid("expires_at", "This time has passed. Give a later one, or none.")
    latest = db.session.scalar(sa.select(Token.expires_at).where(Token.id == by.token_id))
    if latest and (expires_at is None or expires_at > latest):
        raise Forbidden(
            f"Your token expires at {timestamp(latest)}, and cannot make one that outlives it. "
            "Set `expires_at` to that time or an earlier one."
        )
