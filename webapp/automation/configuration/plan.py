"""The writes that a document comes to, and making them in the real database."""

from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from webapp.automation.configuration.document import Entry
from webapp.automation.configuration.kinds import STORES, Store
from webapp.automation.configuration.scratch import State, state_of_things
from webapp.core import audit
from webapp.core.named.models import Use
from webapp.core.named.placement import place_alone
from webapp.core.named.store import CheckResult
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor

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
    """For which it holds."""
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
                each.entry.store.follow_up(each.entry.name, each.checked.columns.get("shown"))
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
