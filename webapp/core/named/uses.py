"""Which things need which, so that none is deleted while it is in use."""

import re
from collections.abc import Iterable
from itertools import groupby

import sqlalchemy as sa

from webapp.core.named.models import KINDS, Use
from webapp.core.problems import Conflict
from webapp.core.storage.database import Model, db
from webapp.core.storage.sight import current_sight


class InUse(Conflict):
    def __init__(self, what: str, users: list[str]) -> None:
        named = ", ".join(users[:10]) or "something in another environment"
        super().__init__(f"The {what} is in use by {named}.")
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


def uses_of(user: str) -> set[str]:
    return set(db.session.scalars(sa.select(Use.used).where(Use.user == user)))


def with_all_they_use(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    new = set(paths)
    while new:
        found |= new
        new = set(db.session.scalars(sa.select(Use.used).where(Use.user.in_(new)))) - found
    return found


def every_user_of(used: str) -> list[str]:
    return list(db.session.scalars(sa.select(Use.user).where(Use.used == used).order_by(Use.user)))


def users_of(used: str) -> list[str]:
    """Those that the reader may see."""
    return in_sight(every_user_of(used))


def in_sight(paths: list[str]) -> list[str]:
    if current_sight() is None:
        return paths
    models = {each.local_table.description: each.class_ for each in Model.registry.mappers}
    found: set[str] = set()
    for plural, group in groupby(sorted(paths), lambda path: path.partition("/")[0]):
        key = models[plural].name if plural in KINDS else models[plural].id
        keys = sa.select(key).where(key.in_([path.partition("/")[2] for path in group]))
        found.update(f"{plural}/{each}" for each in db.session.scalars(keys))
    return [path for path in paths if path in found]
