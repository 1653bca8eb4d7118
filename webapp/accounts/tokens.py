"""API tokens. Only a digest is stored, so a token is shown once."""

import hashlib
import secrets

import sqlalchemy as sa

from webapp.accounts import audit
from webapp.accounts.models import Token, User
from webapp.problems import NotFound
from webapp.storage.database import db
from webapp.web.permissions import Actor


def digest_of(secret: str) -> str:
    # The secrets are random and long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(user: User, name: str, by: Actor) -> tuple[Token, str]:
    secret = f"pd_{secrets.token_urlsafe(32)}"
    token = Token(user=user, name=name, digest=digest_of(secret))
    db.session.add(token)
    db.session.flush()
    audit.record(by, audit.Action.CREATE, f"users/{user.name}/tokens/{token.id}", name=name)
    db.session.commit()
    return token, secret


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
