"""Saving, reading and deleting one kind of named thing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from webapp.core import audit
from webapp.core.named.models import NamedThing
from webapp.core.named.schema import check_name
from webapp.core.named.uses import set_uses, users_of
from webapp.core.problems import Conflict, Invalid, NotFound, suggestion
from webapp.core.reading import secrets
from webapp.core.reading.fields import Schema, validate
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor

Thing = TypeVar("Thing", bound=NamedThing)
Body = TypeVar("Body", bound=Schema)


@dataclass
class CheckResult:
    """What a kind's own check found out about a body."""

    uses: Iterable[str] = ()
    """Paths of the things that it needs, such as `credentials/deploy`."""
    shown: dict[str, Any] = field(default_factory=dict)
    """More to show when it is read."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Values for the model's own columns."""


@dataclass(frozen=True)
class NamedThingStore(Generic[Thing, Body]):
    plural: str
    singular: str
    model: type[Thing]
    schema: type[Body]
    map_secrets: secrets.Mapper
    check: Callable[[str, Body, Actor], CheckResult]
    """Raises a Problem for a body that would not work under this name."""

    def path(self, name: str) -> str:
        return f"{self.plural}/{name}"

    def find(self, name: str) -> Thing | None:
        return db.session.scalar(sa.select(self.model).where(self.model.name == name))

    def get(self, name: str) -> Thing:
        if (thing := self.find(name)) is None:
            raise NotFound(self._missing(name))
        return thing

    def body_of(self, name: str, named_in: str) -> Body:
        """The saved body, secrets and all, of a thing that the request field `named_in` names."""
        if (thing := self.find(name)) is None:
            raise Invalid(named_in, self._missing(name))
        return validate(self.schema, thing.body)

    def page(self, after: str = "", limit: int | None = None) -> list[Thing]:
        name = self.model.name
        query = sa.select(self.model).where(name > after).order_by(name).limit(limit)
        return list(db.session.scalars(query))

    def names(self) -> list[str]:
        return list(db.session.scalars(sa.select(self.model.name).order_by(self.model.name)))

    def with_stored_secrets(self, given: Body, thing: Thing | None) -> dict[str, Any]:
        """The body, with the stored secret in the place of each mask."""
        return secrets.restore(self.map_secrets, given.as_given(), thing.body if thing else {})

    def save(self, name: str, given: Body, by: Actor) -> tuple[Thing, bool]:
        """Create or replace a thing. Return it, and whether it is new."""
        check_name(name)
        thing = self.find(name)
        is_new = thing is None
        body = self.with_stored_secrets(given, thing)
        checked = self.check(name, validate(self.schema, body), by)
        saved_at = now()
        thing = thing or self.model(name=name, created_at=saved_at)
        thing.body = body
        thing.shown = secrets.hide(self.map_secrets, body) | checked.shown
        thing.updated_at = saved_at
        for column, value in checked.columns.items():
            setattr(thing, column, value)
        db.session.add(thing)
        try:
            set_uses(self.path(name), checked.uses)
            audit.record(
                by, audit.Action.CREATE if is_new else audit.Action.REPLACE, self.path(name)
            )
            db.session.commit()
        except sa.exc.IntegrityError:
            db.session.rollback()
            message = f"Another request has just created the {self.singular} {name}. Try again."
            raise Conflict(message) from None
        return thing, is_new

    def delete(self, name: str, by: Actor) -> None:
        db.session.delete(self.get(name))
        set_uses(self.path(name), [])
        if users := users_of(self.path(name)):
            db.session.rollback()
            raise Conflict(f"The {self.singular} {name} is in use by {', '.join(users[:10])}.")
        audit.record(by, audit.Action.DELETE, self.path(name))
        db.session.commit()

    def _missing(self, name: str) -> str:
        return f"There is no {self.singular} named {name[:100]}.{suggestion(name, self.names())}"
