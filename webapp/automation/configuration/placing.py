"""Putting a plan's things in their environments, once all of them are written on the copy.

One by one would not do, since things that move together are in two environments on the way.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from webapp.automation.configuration.document import Entry
from webapp.automation.configuration.kinds import rank
from webapp.automation.configuration.plan import Change, Plan
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import environments_after_move, place_alone, things_using
from webapp.core.storage.sight import seeing_everything

Attempt = Callable[[Entry], AbstractContextManager[None]]
"""Catches a refusal, and notes it as a fault of the entry."""


def place_all(plan: Plan, attempt: Attempt) -> None:
    """It fills in the plan's `moves`."""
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
    return rank(thing.__tablename__, thing.shown)
