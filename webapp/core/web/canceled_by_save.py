"""Telling whoever saves something which waiting requests that would cancel."""

from collections.abc import Sequence
from typing import NamedTuple

from blinker import Signal
from flask import g

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor

about_to_commit = Signal("Sent in a save's transaction. A receiver returns a list of `Canceled`.")

_MOST_NAMED = 10


class Canceled(NamedTuple):
    run_id: int
    user: str
    environments: Sequence[str]
    cause: str


class Unconfirmed(Conflict):
    def __init__(self, warnings: list[str], key: str) -> None:
        super().__init__("Nothing is saved yet, because this would cancel waiting requests.")
        self.cancels, self.key = warnings, key


def canceled_by_save(by: Actor) -> list[str]:
    """Warnings. For a page, which sets `g.accepted_cancels`, it first raises `Unconfirmed`."""
    db.session.flush()
    found = [each for _, listed in about_to_commit.send() for each in listed]
    seen = [each for each in found if all(map(by.sees, each.environments))][:_MOST_NAMED]
    warnings = [f"This cancels run {each.run_id}, of {each.user}. {each.cause}" for each in seen]
    if more := len(found) - len(seen):
        warnings.append(f"This cancels other waiting requests: {more}.")
    newest = max((each.run_id for each in found), default=0)
    key = f"{len(found)}-{newest}"
    if found and g.get("accepted_cancels", key) != key:
        db.session.rollback()
        raise Unconfirmed(warnings, key)
    return warnings
