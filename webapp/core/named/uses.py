"""Which things need which, so that none is deleted while it is in use."""

import re
from collections.abc import Iterable

import sqlalchemy as sa

from webapp.core.named.models import Use
from webapp.core.problems import Conflict
from webapp.core.storage.database import Model, db


class InUse(Conflict):
    def __init__(self, what: str, users: list[str]) -> None:
        super().__init__(f"The {what} is in use by {', '.join(users[:10])}.")
        self.users = users


def in_words(path: str) -> str:
    """What a page calls `inventories/prod` or `runs/7`."""
    plural, _, name = path.partition("/")
    singular = re.sub("ies$", "y", plural).removesuffix("s")
    return f"run {name}" if plural == "runs" else f"the {singular} {name}"


def set_uses(user: str, used: Iterable[str]) -> None:
    """Refuses a thing that is gone. The first statement takes the write lock, so the rest stay."""
    db.session.execute(sa.delete(Use).where(Use.user == user))
    for path in set(used):
        plural, _, name = path.partition("/")
        things = Model.metadata.tables[plural]
        if not db.session.scalar(sa.select(things.c.id).where(things.c.name == name)):
            db.session.rollback()
            raise Conflict(f"This needs {in_words(path)}, which another request has just deleted.")
        db.session.add(Use(user=user, used=path))


def users_of(used: str) -> list[str]:
    return list(db.session.scalars(sa.select(Use.user).where(Use.used == used).order_by(Use.user)))
