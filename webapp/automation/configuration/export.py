"""The things that a user may read, as a document."""

from typing import Any

import sqlalchemy as sa

from webapp.automation.configuration.kinds import STORES, Store
from webapp.automation.configuration.schema import MANAGED_BY
from webapp.common.masking import MASK
from webapp.core.named.models import NamedThing
from webapp.core.problems import Forbidden
from webapp.core.reading.shapes import without_defaults
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission

_READ_WITH = {"environments": Permission.READ_ENVIRONMENTS, "templates": Permission.READ_TEMPLATES}


def export(by: Actor) -> dict[str, Any]:
    return {
        plural: {
            thing.name: _manager(thing) | as_entry(store, _whole(thing))
            for thing in readable_things(store, by)
        }
        for plural, store in STORES.items()
    }


def _whole(thing: NamedThing) -> dict[str, Any]:
    """Whoever applied the export would delete what it lacks."""
    seen, shown = thing.visible_to_reader, thing.masked
    if any(len(seen.get(key, [])) != len(shown.get(key, [])) for key in ("steps", "inventories")):
        raise Forbidden(
            f"The template {thing.name} reaches into an environment that you are not in, so your "
            "export would lack a part of it. Ask an admin to export."
        )
    return seen


def _manager(thing: NamedThing) -> dict[str, str]:
    manager = thing.visible_manager
    return {MANAGED_BY: manager} if manager and manager != MASK else {}


def readable_things(store: Store, by: Actor) -> list[NamedThing]:
    things = db.session.scalars(sa.select(store.model).order_by(store.model.name)).all()
    return [each for each in things if may_read(each, by) and not store.is_fixed(each.name)]


def may_read(thing: NamedThing, by: Actor) -> bool:
    permission = _READ_WITH.get(thing.__tablename__, Permission.EDIT_THINGS)
    return any(by.can(permission, each) for each in thing.environments)


def as_entry(store: Store, body: dict[str, Any]) -> dict[str, Any]:
    """Without defaults, and without what reading adds."""
    own = {name: value for name, value in body.items() if name not in store.schema.read_only}
    return dict(without_defaults(store.schema, own))
