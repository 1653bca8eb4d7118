"""Which things need which, so that none is deleted while it is in use."""

from collections.abc import Iterable

import sqlalchemy as sa

from webapp.core.named.models import Use
from webapp.core.problems import Conflict
from webapp.core.storage.database import Model, db


def set_uses(user: str, used: Iterable[str]) -> None:
    """Refuses a thing that is gone. The first statement takes the write lock, so the rest stay."""
    db.session.execute(sa.delete(Use).where(Use.user == user))
    for path in set(used):
        plural, _, name = path.partition("/")
        things = Model.metadata.tables[plural]
        if not db.session.scalar(sa.select(things.c.id).where(things.c.name == name)):
            db.session.rollback()
            raise Conflict(f"This needs {path}, which another request has just deleted.")
        db.session.add(Use(user=user, used=path))


def users_of(used: str) -> list[str]:
    return list(db.session.scalars(sa.select(Use.user).where(Use.used == used).order_by(Use.user)))
