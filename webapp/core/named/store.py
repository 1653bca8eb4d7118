"""Saving, reading and deleting one kind of named thing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from webapp.core import audit
from webapp.core.named.models import NamedThing
from webapp.core.named.schema import check_name
from webapp.core.named.uses import set_uses, users_of
from webapp.core.problems import Conflict, Invalid, NotFound, Problem, suggestion
from webapp.core.reading import secrets
from webapp.core.reading.fields import Schema, validate
from webapp.core.reading.remembering import remembered_as
from webapp.core.storage.database import changed_rows, db, lock_for_writing, now
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.core.web.paging import count_fitting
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
    warnings: list[str] = field(default_factory=list)
    """What will probably not work as meant, though it is saved."""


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
        named = sa.select(self.model).where(self.model.name == name)
        return db.session.scalar(named.execution_options(populate_existing=True))

    def get(self, name: str) -> Thing:
        if (thing := self.find(name)) is None:
            raise NotFound(self._missing(name))
        return thing

    def body_of(self, name: str, named_in: str) -> Body:
        """The saved body, secrets and all, of a thing that the request field `named_in` names."""
        if (body := self.find_body(name)) is None:
            raise Invalid(named_in, self._missing(name))
        return validate(self.schema, body)

    def find_body(self, name: str) -> dict[str, Any] | None:
        """As JSON. Callers may share it, so none may change it."""
        about = sa.select(self.model.updated_at, sa.func.length(self.model.shown))
        if (row := db.session.execute(about.where(self.model.name == name)).first()) is None:
            return None
        saved_at, size = row
        return remembered_as((self.path(name), saved_at), size, partial(self._read_body, name))

    def page(self, after: str, most: int) -> tuple[list[Thing], bool]:
        """The things after this name, fewer if they are large, and whether more follow."""
        name = self.model.name
        following = sa.select(name, sa.func.length(self.model.shown)).where(name > after)
        sizes = db.session.execute(following.order_by(name).limit(most + 1)).all()
        fitting = sizes[: count_fitting([size for _, size in sizes[:most]])]
        chosen = sa.select(self.model).where(name.in_([each for each, _ in fitting]))
        return list(db.session.scalars(chosen.order_by(name))), len(sizes) > len(fitting)

    def names(self) -> list[str]:
        return list(db.session.scalars(sa.select(self.model.name).order_by(self.model.name)))

    def with_stored_secrets(self, given: Body, thing: Thing | None) -> dict[str, Any]:
        """The body, with the stored secret in the place of each mask."""
        return secrets.restore(self.map_secrets, given.as_given(), thing.body if thing else {})

    def save(self, name: str, given: Body, by: Actor) -> tuple[Thing, bool]:
        """Create or replace a thing. Return it, and whether it is new."""
        return self._write(name, lambda _exists: given, by)

    def create(self, name: str, given: Body, by: Actor, if_taken: Problem) -> Thing:
        def unless_taken(exists: bool) -> Body:
            if exists:
                raise if_taken
            return given

        return self._write(name, unless_taken, by)[0]

    def change(self, name: str, alter: Callable[[dict[str, Any]], Body], by: Actor) -> Thing:
        """Save what `alter` makes of the newest body. What has been deleted stays deleted."""

        def altered(_exists: bool) -> Body:
            if (body := self.find_body(name)) is None:
                raise NotFound(self._missing(name))
            return alter(body)

        return self._write(name, altered, by)[0]

    def delete(self, name: str, by: Actor) -> None:
        if not changed_rows(sa.delete(self.model).where(self.model.name == name)):
            db.session.rollback()
            raise NotFound(self._missing(name))
        set_uses(self.path(name), [])
        if users := users_of(self.path(name)):
            db.session.rollback()
            raise Conflict(f"The {self.singular} {name} is in use by {', '.join(users[:10])}.")
        audit.record(by, audit.Action.DELETE, self.path(name))
        db.session.commit()

    def _write(self, name: str, body: Callable[[bool], Body], by: Actor) -> tuple[Thing, bool]:
        """`body` is told whether the thing exists, and asked again if another write came first."""
        check_name(name)
        while True:
            seen = self._saved_at(name)
            checked = self._check_body(name, body(seen is not None), by)
            lock_for_writing()
            if self._saved_at(name) == seen:
                break
            db.session.rollback()  # The check and the kept secrets were of an older state.
        saved_at = now()
        thing = self.find(name) or self.model(name=name, created_at=saved_at)
        for column, value in (checked.columns | {"updated_at": saved_at}).items():
            setattr(thing, column, value)
        db.session.add(thing)
        set_uses(self.path(name), checked.uses)
        audit.record(by, audit.Action.REPLACE if seen else audit.Action.CREATE, self.path(name))
        db.session.commit()
        db.session.expire(thing, ["body"])
        return thing, not seen

    @grows_with_input
    def _check_body(self, name: str, given: Body, by: Actor) -> CheckResult:
        """Its `columns` also have what every thing stores."""
        body = self.with_stored_secrets(given, self.find(name))
        checked = self.check(name, validate(self.schema, body), by)
        shown = secrets.hide(self.map_secrets, body) | checked.shown
        return replace(checked, columns=checked.columns | {"body": seal(body), "shown": shown})

    def _read_body(self, name: str) -> dict[str, Any] | None:
        body = sa.select(self.model.body).where(self.model.name == name)
        return db.session.scalars(body).first()

    def _saved_at(self, name: str) -> datetime | None:
        return db.session.scalar(sa.select(self.model.updated_at).where(self.model.name == name))

    def _missing(self, name: str) -> str:
        return f"There is no {self.singular} named {name[:100]}.{suggestion(name, self.names())}"
