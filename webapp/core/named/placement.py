"""Which environment a named thing is in: that of what it uses, by whatever path.

An inventory or a credential that names an environment uses `environments/NAME`.
"""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from blinker import Signal

from webapp.core.named.models import KINDS, NamedThing
from webapp.core.named.uses import every_user_of, in_words, uses_of
from webapp.core.problems import Conflict, Invalid
from webapp.core.storage.database import db
from webapp.core.storage.sight import OUTSIDE, seeing_everything

ENVIRONMENTS = "environments"

thing_placed = Signal("Sent by a thing that has come into `environment` from outside of all.")
thing_moved = Signal(
    "Sent by a thing that was in `before`, and is in `after`. Either may be outside."
)


class InTwoEnvironments(Invalid):
    def __init__(self, paths: dict[str, str]) -> None:
        places = " and ".join(
            f"in {name}" if path.startswith(ENVIRONMENTS) else f"in {name} through {in_words(path)}"
            for name, path in sorted(paths.items())
        )
        super().__init__("", f"This would be {places}. One run can be in only one environment.")


def environment_of(paths: Iterable[str]) -> str:
    """The environment of things that are used together."""
    found: dict[str, str] = {}
    for path in sorted(set(paths)):
        found |= {name: path for name in _placed_in(path) if name != OUTSIDE}
    if len(found) > 1:
        raise InTwoEnvironments(found)
    return next(iter(found), OUTSIDE)


def environments_for(
    model: type[NamedThing], name: str, shown: dict[str, Any], uses: Iterable[str]
) -> list[str]:
    with seeing_everything():
        return sorted(set(map(environment_of, model.combinations(name, shown, set(uses)))))


def place(thing: NamedThing, environments: list[str], is_new: bool = False) -> None:
    """Move a thing, and all that uses it. The caller holds the write lock."""
    if place_alone(thing, environments, is_new):
        with seeing_everything():
            for user in things_using(thing.path):
                place(user, environments_after_move(user))


def place_alone(thing: NamedThing, environments: list[str], is_new: bool = False) -> bool:
    """Returns whether what uses it may have to follow."""
    before, thing.environments = thing.environments, environments
    if before == [OUTSIDE] != environments and len(environments) == 1 and not is_new:
        with seeing_everything():
            thing_placed.send(thing, environment=environments[0])
    if before != environments and len(before) == len(environments) == 1 and not is_new:
        thing_moved.send(thing, before=before[0], after=environments[0])
    return before != environments or len(environments) > 1


def served_environments(thing: NamedThing) -> set[str]:
    """Those whose runs a change to this thing would reach."""
    if not db.session.scalar(sa.text(f"SELECT 1 FROM {ENVIRONMENTS}")):
        return set()
    with seeing_everything():
        return (set(thing.environments) | _reached_through_users(thing)) - {OUTSIDE}


def _reached_through_users(thing: NamedThing) -> set[str]:
    reached: set[str] = set()
    for user in things_using(thing.path):
        if type(user) is type(thing):  # A pipeline, whose later steps get this one's outputs.
            reached.update(user.environments)
        elif thing.environments == [OUTSIDE]:
            ways = user.combinations(user.name, user.masked, uses_of(user.path))
            reached |= {environment_of(each) for each in ways if thing.path in each}
            reached |= _reached_through_users(user)
    return reached


def environments_after_move(user: NamedThing) -> list[str]:
    try:
        return environments_for(type(user), user.name, user.masked, uses_of(user.path))
    except InTwoEnvironments as problem:
        cause = problem.detail.replace("This", in_words(user.path), 1)
        raise Conflict(f"Then {cause} Change that first.") from None


def things_using(path: str) -> list[NamedThing]:
    found: list[NamedThing] = []
    for user in every_user_of(path):
        plural, _, name = user.partition("/")
        if model := KINDS.get(plural):
            named = sa.select(model).where(model.name == name)
            found += db.session.scalars(named.execution_options(populate_existing=True)).all()
    return found


def _placed_in(path: str) -> list[str]:
    plural, _, name = path.partition("/")
    if plural == ENVIRONMENTS:
        return [name]
    # From the table, so that an answer never depends on who asks.
    things = KINDS[plural].__table__
    return db.session.scalar(sa.select(things.c.environments).where(things.c.name == name)) or []
