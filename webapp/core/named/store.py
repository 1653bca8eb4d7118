"""Saving, reading and deleting one kind of named thing."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from webapp.common.masking import MASK
from webapp.core import audit
from webapp.core.changes import changes_between
from webapp.core.named.account_powers import key_file_in, refuse_key_files, serves_unsandboxed
from webapp.core.named.models import NamedThing, version_at
from webapp.core.named.placement import environments_for, place, served_environments
from webapp.core.named.schema import check_name
from webapp.core.named.uses import InUse, every_user_of, set_uses, users_of
from webapp.core.problems import Conflict, Forbidden, Invalid, NotFound, Problem, suggestion
from webapp.core.reading import secrets
from webapp.core.reading.fields import Schema, validate
from webapp.core.reading.parse_cache import remembered_as
from webapp.core.reading.shapes import without_defaults
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.canceled_by_save import canceled_by_save
from webapp.core.web.paging import NameSearch, count_fitting
from webapp.core.web.permissions import Actor, Permission, require_of_route, route_allows
from webapp.core.web.versions import Seen, check_version

Thing = TypeVar("Thing", bound=NamedThing)
Body = TypeVar("Body", bound=Schema)


@dataclass
class CheckResult:
    """What a kind's own check found out about a body."""

    uses: Iterable[str] = ()
    """Paths of the things that it needs, such as `credentials/deploy`."""
    masked: dict[str, Any] = field(default_factory=dict)
    """More to show when it is read."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Values for the model's own columns."""
    warnings: list[str] = field(default_factory=list)
    """What will probably not work as meant, though it is saved."""
    trial: Callable[[], list[str]] = list
    """The part of the check that waits, as for Ansible. It refuses, or returns more warnings.

    It is called on the loop and before the write begins, since it may commit.
    """
    changes: dict[str, Any] = field(default_factory=dict)
    """For the audit. The store fills it in."""


@dataclass(frozen=True)
class Saved(Generic[Thing]):
    thing: Thing
    is_new: bool
    warnings: list[str]


@dataclass(frozen=True)
class NamedThingStore(Generic[Thing, Body]):
    plural: str
    singular: str
    model: type[Thing]
    schema: type[Body]
    map_secrets: secrets.Mapper
    check: Callable[[str, Body, Actor], CheckResult]
    """Raises a Problem for a body that would not work under this name."""
    edited_with: Permission = Permission.EDIT_THINGS

    def path(self, name: str) -> str:
        return f"{self.plural}/{name}"

    def find(self, name: str) -> Thing | None:
        named = sa.select(self.model).where(self.model.name == name)
        return db.session.scalar(named.execution_options(populate_existing=True))

    def get(self, name: str) -> Thing:
        if (thing := self.find(name)) is None:
            raise NotFound(self._missing(name))
        require_of_route(thing.environments, self._as_template(name))
        return thing

    def get_to_edit(self, name: str, by: Actor) -> Thing:
        self.require_edit(thing := self.get(name), by)
        return thing

    def require_edit(self, thing: Thing, by: Actor) -> None:
        for environment in thing.environments:
            by.require(self.edited_with, environment)
        if not by.is_admin and serves_unsandboxed(thing.path):
            raise Forbidden(
                f"The {self.singular} {thing.name} is for a run with `sandbox: false`, so only an "
                "admin edits it. Ask one, or save yours under another name."
            )
        if by.is_everywhere:
            return
        if not all(by.can(self.edited_with, each) for each in served_environments(thing)):
            raise Forbidden(
                f"The {self.singular} {thing.name} is also used in an environment in which you "
                "are not an editor. Ask an editor there, or save yours under another name."
            )

    def require_manager(self, thing: Thing, project: str | None = None) -> None:
        """`project` is the one whose `config` file makes the change."""
        if thing.managed_by == project:
            return
        if manager := thing.visible_manager:
            source = (
                "a project that you cannot see" if manager == MASK else f"the project {manager}"
            )
            raise Conflict(
                f"The {self.singular} {thing.name} comes from the `config` file of {source}. "
                "Change it there."
            )
        raise Conflict(
            f"The {self.singular} {thing.name} exists, and this file does not manage it. Choose "
            f"another name, delete it, or hand it over with `managed_by: {project}` in an apply."
        )

    def is_fixed(self, name: str) -> bool:
        """Whether every server has this thing, and always the same."""
        return False

    def may_edit(self, thing: Thing, by: Actor) -> bool:
        try:
            self.require_edit(thing, by)
        except Forbidden:
            return False
        return True

    def body_of(self, name: str, named_in: str) -> Body:
        """The saved body, secrets and all, of a thing that the request field `named_in` names."""
        if (body := self.find_body(name)) is None:
            raise Invalid(named_in, self._missing(name))
        if not self.is_admins(name) and key_file_in(self.map_secrets, body):
            raise Invalid(
                named_in,
                f"The {self.singular} {name} names a key's file on the server, and no admin has "
                "saved it. An admin can save it again, or you can give it the key's text.",
            )
        return validate(self.schema, body)

    def is_admins(self, name: str) -> bool:
        return bool(db.session.scalar(sa.select(self.model.saved_by_admin).filter_by(name=name)))

    def find_body(self, name: str) -> dict[str, Any] | None:
        """As JSON. Callers may share it, so none may change it."""
        about = sa.select(self.model.updated_at, sa.func.length(self.model.masked))
        if (row := db.session.execute(about.where(self.model.name == name)).first()) is None:
            return None
        saved_at, size = row
        return remembered_as((self.path(name), saved_at), size, partial(self._read_body, name))

    def page(self, query: NameSearch) -> tuple[list[Thing], bool]:
        """A page of things, fewer if they are large, and whether more follow."""
        name, most = self.model.name, query.per_page
        following = sa.select(name, sa.func.length(self.model.masked))
        titled = sa.select(name, self.model.masked["title"].as_string())
        has_titles = query.q and "title" in self.schema.model_fields
        titles: dict[str, str] = dict(db.session.execute(titled).all()) if has_titles else {}
        found = following.where(name.in_(query.choose(self.names(), titles)))
        sizes = db.session.execute(found.order_by(name)).all()
        fitting = sizes[: count_fitting([size for _, size in sizes[:most]])]
        chosen = sa.select(self.model).where(name.in_([each for each, _ in fitting]))
        return list(db.session.scalars(chosen.order_by(name))), len(sizes) > len(fitting)

    def names(self) -> list[str]:
        placed = sa.select(self.model.name, self.model.environments).order_by(self.model.name)
        found = db.session.execute(placed)
        return [name for name, where in found if route_allows(where, self._as_template(name))]

    def _as_template(self, name: str) -> str | None:
        return name if self.plural == "templates" else None

    def with_stored_secrets(self, given: Body, thing: Thing | None) -> dict[str, Any]:
        """The body, with the stored secret in the place of each mask."""
        return secrets.restore(
            self.map_secrets, given.as_given(), thing.with_secrets if thing else {}
        )

    def save(self, name: str, given: Body, by: Actor, seen: Seen = None) -> Saved[Thing]:
        """Create or replace a thing."""
        return self._save(name, lambda _exists: given, by, seen)

    def create(self, name: str, given: Body, by: Actor, if_taken: Problem) -> Saved[Thing]:
        def unless_taken(exists: bool) -> Body:
            if exists:
                raise if_taken
            return given

        return self._save(name, unless_taken, by, None)

    def change(
        self, name: str, alter: Callable[[dict[str, Any]], Body], by: Actor, seen: Seen = None
    ) -> Saved[Thing]:
        """Save what `alter` makes of the newest body. What has been deleted stays deleted."""

        def altered(_exists: bool) -> Body:
            if (body := self.find_body(name)) is None:
                raise NotFound(self._missing(name))
            return alter(body)

        return self._save(name, altered, by, seen)

    def delete(self, name: str, by: Actor, seen: Seen = None) -> None:
        try:
            lock_for_writing()
            self.require_manager(thing := self.get_to_edit(name, by))
            self._check_version(name, thing.updated_at, seen)
            self.remove(name, by)
        except Problem:
            db.session.rollback()
            raise
        db.session.commit()
        self.clean_up_after(name)

    def remove(self, name: str, by: Actor) -> None:
        """The caller has checked the right to, holds the write lock, and commits."""
        if every_user_of(self.path(name)):
            raise InUse(f"{self.singular} {name}", users_of(self.path(name)))
        db.session.execute(sa.delete(self.model).where(self.model.name == name))
        set_uses(self.path(name), [])
        self.follow_up(name, None)
        audit.record(by, audit.Action.DELETE, self.path(name))

    def follow_up(self, name: str, shown: dict[str, Any] | None) -> None:
        """Change what else must change with a replaced thing, or with None a deleted one."""

    def clean_up_after(self, name: str) -> None:
        """Remove what a deleted thing has outside the database."""

    def write(self, name: str, checked: CheckResult, by: Actor) -> Thing:
        """The caller holds the write lock, places the thing, and commits."""
        saved_at, found = now(), self.find(name)
        thing = found or self.model(name=name, created_at=saved_at)
        own = {"updated_at": saved_at, "saved_by_admin": by.is_admin}
        for column, value in (checked.columns | own).items():
            setattr(thing, column, value)
        db.session.add(thing)
        set_uses(self.path(name), checked.uses)
        db.session.flush()
        db.session.expire(thing, ["with_secrets"])
        if found:
            self.follow_up(name, thing.masked)
        action = audit.Action.REPLACE if found else audit.Action.CREATE
        audit.record(by, action, self.path(name), checked.changes)
        return thing

    def _save(self, name: str, body: Callable[[bool], Body], by: Actor, seen: Seen) -> Saved[Thing]:
        """`body` is told whether the thing exists, and asked again if another write came first."""
        check_name(name)
        while True:
            before = self.saved_at(name)
            try:
                if before is not None:
                    self.require_replace(name, by)
                self._check_version(name, before, seen)
                checked = self.check_body(name, body(before is not None), by)
            except (NotFound, sa.exc.InvalidRequestError):
                if self.saved_at(name) == before:
                    raise
                continue  # It was deleted between two of those reads.
            self.environments_after(name, checked, by)
            warnings = [*checked.warnings, *checked.trial()]
            lock_for_writing()
            if self.saved_at(name) == before:
                break
            db.session.rollback()  # The check and the kept secrets were of an older state.
        try:
            # Asked again under the lock, as what it uses may have moved since.
            environments = self.environments_after(name, checked, by)
            thing = self.write(name, checked, by)
            place(thing, environments, is_new=before is None)
            warnings += canceled_by_save(by)
        except Problem:
            db.session.rollback()
            raise
        db.session.commit()
        return Saved(thing, before is None, warnings)

    def require_replace(self, name: str, by: Actor, project: str | None = None) -> None:
        if (thing := self.find(name)) is None:
            raise NotFound(f"No {self.singular} of yours can be named {name}. Choose another name.")
        self.require_edit(thing, by)
        self.require_manager(thing, project)

    def environments_after(self, name: str, checked: CheckResult, by: Actor) -> list[str]:
        """Where the thing would be, if `by` may put it there."""
        environments = environments_for(self.model, name, checked.columns["masked"], checked.uses)
        for each in environments:
            by.require(self.edited_with, each)
        return environments

    def _check_version(self, name: str, saved_at: datetime | None, seen: Seen) -> None:
        check_version(f"{self.singular} {name}", version_at(saved_at) if saved_at else None, seen)

    @grows_with_input
    def check_body(self, name: str, given: Body, by: Actor) -> CheckResult:
        """Its `columns` also have what every thing stores."""
        before = self.find(name)
        body = self.with_stored_secrets(given, before)
        refuse_key_files(self.map_secrets, body, by)
        old, old_shown = (before.with_secrets, before.masked) if before else ({}, {})
        plain = partial(without_defaults, self.schema)
        # A form spells defaults out, and what waits must not go stale by that.
        was, new = ({k: json.dumps(v) for k, v in plain(each).items()} for each in (old, body))
        body = body | {name: old[name] for name in new if was.get(name) == new[name]}
        warnings = self._leaving(name, old.get("environment"), body.get("environment"), by)
        checked = self.check(name, validate(self.schema, body), by)
        shown = secrets.hide(self.map_secrets, body) | checked.masked
        return replace(
            checked,
            uses=set(checked.uses),
            warnings=warnings + checked.warnings,
            columns=checked.columns | {"with_secrets": seal(body), "masked": shown},
            changes=changes_between(*map(plain, (old, body, old_shown, shown))),
        )

    def _leaving(self, name: str, old: str | None, new: str | None, by: Actor) -> list[str]:
        if old in (None, new):
            return []
        if not by.can(Permission.MANAGE_ENVIRONMENTS):
            raise Forbidden(
                f"Only an admin takes the {self.singular} {name} out of {old}. "
                "Keep its `environment`."
            )
        return [] if new else [f"The {self.singular} {name} no longer names the environment {old}."]

    def _read_body(self, name: str) -> dict[str, Any] | None:
        body = sa.select(self.model.with_secrets).where(self.model.name == name)
        return db.session.scalars(body).first()

    def saved_at(self, name: str) -> datetime | None:
        with seeing_everything():  # A name is taken for everybody.
            named = sa.select(self.model.updated_at).where(self.model.name == name)
            return db.session.scalar(named)

    def no_such(self, name: str) -> str:
        return f"There is no {self.singular} named {name[:100]}."

    def _missing(self, name: str) -> str:
        return self.no_such(name) + suggestion(name, self.names())
