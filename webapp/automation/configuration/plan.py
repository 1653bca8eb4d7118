"""The writes that a document comes to, and making them in the real database."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from webapp.automation.configuration.document import Entry
from webapp.automation.configuration.kinds import STORES, Store, rank
from webapp.automation.configuration.memory_copy import State, state_of_things
from webapp.core import audit
from webapp.core.named.models import NamedThing, Use
from webapp.core.named.placement import environments_after_move, place_alone, things_using
from webapp.core.named.store import CheckResult
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor

Attempt = Callable[[Entry], AbstractContextManager[None]]
"""Catches a refusal, and notes it as a fault of the entry."""
Action = Literal["create", "replace", "delete"]


@dataclass
class Change:
    entry: Entry
    action: Action
    diff: dict[str, Any]
    checked: CheckResult = field(default_factory=CheckResult)
    row_id: int | None = None


@dataclass
class Plan:
    by: Actor
    state: State
    """The saved things as they were when the plan was made."""
    saves: list[Change] = field(default_factory=list)
    deletions: list[Change] = field(default_factory=list)
    moves: dict[str, list[str]] = field(default_factory=dict)
    """By path, the environments of each thing that is new or that moves."""
    warnings: list[str] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        return self.saves + self.deletions

    def still_holds(self) -> bool:
        """No thing has been saved since, and no run has come to need one that is to go."""
        going = Use.used.in_([each.entry.path for each in self.deletions])
        needed = sa.select(Use.used).where(going, Use.user.startswith("runs/"))
        return state_of_things() == self.state and not db.session.scalar(needed)

    def carry_out(self, **details: Any) -> None:
        """The caller holds the write lock, and commits. `details` are for the audit.

        Nothing is checked again, and rows go in bulk, so that the lock is soon free.
        """
        for store in STORES.values():
            self._write_rows(store)
        drop_uses([each.entry for each in self.changes])
        uses = [{"user": c.entry.path, "used": used} for c in self.saves for used in c.checked.uses]
        if uses:
            db.session.execute(sa.insert(Use), uses)
        self._move_things()
        for each in self.changes:
            if each.action != "create":
                each.entry.store.follow_up(each.entry.name, each.checked.columns.get("masked"))
            changes = None if each.action == "delete" else each.diff
            audit.record(self.by, audit.Action(each.action), each.entry.path, changes, **details)

    def _write_rows(self, store: Store) -> None:
        saved_at, new, replaced = now(), [], []
        for each in (each for each in self.saves if each.entry.store is store):
            row = each.checked.columns | {"name": each.entry.name, "updated_at": saved_at}
            row["saved_by_admin"] = self.by.is_admin
            if each.action == "create":
                new.append(
                    row | {"created_at": saved_at, "environments": self.moves[each.entry.path]}
                )
            else:
                replaced.append(row | {"id": each.row_id})
        for statement, rows in ((sa.insert(store.model), new), (sa.update(store.model), replaced)):
            if rows:
                db.session.execute(statement, rows)
        if gone := [each.entry.name for each in self.deletions if each.entry.store is store]:
            db.session.execute(sa.delete(store.model).where(store.model.name.in_(gone)))

    def _move_things(self) -> None:
        created = {each.entry.path for each in self.saves if each.action == "create"}
        with seeing_everything():
            for path in (path for path in self.moves if path not in created):
                plural, _, name = path.partition("/")
                if thing := STORES[plural].find(name):
                    place_alone(thing, self.moves[path])


def drop_uses(entries: list[Entry]) -> None:
    """What a thing needed must not stand in the way when it is about to change."""
    db.session.execute(sa.delete(Use).where(Use.user.in_([each.path for each in entries])))


def place_all(plan: Plan, attempt: Attempt) -> None:
    """Work out which things change their environment, into `plan.moves`."""
    saved = {each.entry.path: each for each in plan.saves}
    with seeing_everything():
        # Each with the change that is the reason for placing it.
        pending = {path: (c.entry.store.get(c.entry.name), c) for path, c in saved.items()}
        while pending:
            lowest = min(_rank_of(thing) for thing, _ in pending.values())
            for thing, cause in [each for each in pending.values() if _rank_of(each[0]) == lowest]:
                del pending[thing.path]
                with attempt(cause.entry):
                    if _place(plan, thing, saved.get(thing.path)):
                        for user in things_using(thing.path):
                            pending.setdefault(user.path, (user, cause))


def _place(plan: Plan, thing: NamedThing, own: Change | None) -> bool:
    """Returns whether what uses it must be placed again."""
    is_new = own is not None and own.action == "create"
    if own:
        environments = own.entry.store.environments_after(thing.name, own.checked, plan.by)
    else:
        environments = environments_after_move(thing)
    if is_new or environments != thing.environments:
        plan.moves[thing.path] = environments
    # Whatever uses a new thing is among the saves.
    return place_alone(thing, environments, is_new) and not is_new


def _rank_of(thing: NamedThing) -> tuple[int, bool]:
    return rank(thing.__tablename__, thing.masked)
