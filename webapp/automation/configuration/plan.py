"""The writes that a document comes to, and making them: on the copy, and then for real."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

from webapp.automation.configuration.document import Entry
from webapp.automation.configuration.kinds import rank
from webapp.automation.configuration.scratch import State
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import environments_after_move, place_alone, things_using
from webapp.core.named.store import CheckResult
from webapp.core.named.uses import set_uses
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor

Action = Literal["create", "replace", "delete"]
Attempt = Callable[[Entry], AbstractContextManager[None]]
"""Around the work on one entry. It may catch a refusal, so that the work goes on."""


@dataclass
class Change:
    entry: Entry
    action: Action
    diff: dict[str, Any]
    checked: CheckResult = field(default_factory=CheckResult)


@dataclass
class Plan:
    by: Actor
    state: State
    """For which it holds."""
    saves: list[Change] = field(default_factory=list)
    deletions: list[Change] = field(default_factory=list)
    """Each in the order of their writes."""
    warnings: list[str] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        return self.saves + self.deletions

    def carry_out(self, **details: Any) -> None:
        """The caller holds the write lock, and commits. `details` are for the audit."""
        drop_uses(each.entry for each in self.changes)
        for each in self.saves:
            each.entry.store.write(each.entry.name, each.checked, self.by, **details)
        self.finish(lambda _entry: nullcontext(), **details)

    def finish(self, attempt: Attempt, **details: Any) -> None:
        """What follows once all the saves are written."""
        self._place_all(attempt)
        for each in self.deletions:
            with attempt(each.entry):
                each.entry.store.remove(each.entry.name, self.by, **details)

    def _place_all(self, attempt: Attempt) -> None:
        """Only now, since things that move together are in two environments on the way."""
        saved = {each.entry.path: each for each in self.saves}
        with seeing_everything():
            things = [(each.entry.store.find(each.entry.name), each) for each in self.saves]
            pending: dict[str, tuple[NamedThing, Change]] = {
                thing.path: (thing, cause) for thing, cause in things if thing
            }
            while pending:
                lowest = min(_rank_of(thing) for thing, _ in pending.values())
                for thing, cause in [
                    each for each in pending.values() if _rank_of(each[0]) == lowest
                ]:
                    del pending[thing.path]
                    with attempt(cause.entry):
                        if self._place(thing, saved.get(thing.path)):
                            pending = {
                                u.path: (u, cause) for u in things_using(thing.path)
                            } | pending

    def _place(self, thing: NamedThing, own: Change | None) -> bool:
        if own is None:
            return place_alone(thing, environments_after_move(thing))
        environments = own.entry.store.environments_after(thing.name, own.checked, self.by)
        return place_alone(thing, environments, is_new=own.action == "create")


def drop_uses(entries: Iterable[Entry]) -> None:
    """What a thing needed must not stand in the way when it is about to change."""
    for each in entries:
        set_uses(each.path, [])


def _rank_of(thing: NamedThing) -> tuple[int, bool]:
    return rank(thing.__tablename__, thing.shown)
