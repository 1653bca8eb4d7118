"""The record of who did what."""

from enum import StrEnum, auto
from typing import Any

from webapp.accounts.models import AuditEntry
from webapp.storage.database import db
from webapp.web.permissions import Actor


class Action(StrEnum):
    SIGN_IN = auto()
    SIGN_IN_FAILED = auto()
    SIGN_OUT = auto()
    SET_PASSWORD = auto()
    CREATE = auto()
    REPLACE = auto()
    DELETE = auto()
    SYNC = auto()
    LAUNCH = auto()
    CANCEL = auto()
    ANSWER = auto()
    APPROVE = auto()
    REJECT = auto()
    ROTATE_KEY = auto()


def record(by: Actor, action: Action, target: str, **details: Any) -> None:
    """Add an entry to the open transaction, so that it stands or falls with the change.

    `target` is a path under the API, such as `runs/7`. No detail may be a secret.
    """
    given = {name: value for name, value in details.items() if value is not None}
    db.session.add(AuditEntry(user=by.name, action=action, target=target, details=given))
