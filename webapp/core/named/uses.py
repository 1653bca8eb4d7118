"""Which things need which, so that none is deleted while it is in use."""

from collections.abc import Iterable

import sqlalchemy as sa

from webapp.core.named.models import Use
from webapp.core.storage.database import db


def set_uses(user: str, used: Iterable[str]) -> None:
    db.session.execute(sa.delete(Use).where(Use.user == user))
    db.session.add_all(Use(user=user, used=each) for each in set(used))


def users_of(used: str) -> list[str]:
    return list(db.session.scalars(sa.select(Use.user).where(Use.used == used).order_by(Use.user)))
