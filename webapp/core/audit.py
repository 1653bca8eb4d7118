"""The record of who did what."""

from collections.abc import Collection, Sequence
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from webapp.core.models import AuditEntry
from webapp.core.reading.fields import Moment
from webapp.core.storage.database import db
from webapp.core.web.paging import BeforeKey
from webapp.core.web.permissions import Actor


class Action(StrEnum):
    SIGN_IN = auto()
    SIGN_IN_FAILED = auto()
    SIGN_OUT = auto()
    SET_PASSWORD = auto()
    CREATE = auto()
    REPLACE = auto()
    DELETE = auto()
    READ = auto()
    SYNC = auto()
    LAUNCH = auto()
    CANCEL = auto()
    PAUSE = auto()
    RESUME = auto()
    ANSWER = auto()
    APPROVE = auto()
    REJECT = auto()
    ROTATE_KEY = auto()


class AuditFilter(BeforeKey):
    user: str | None = None
    action: Action | None = None
    target: str | None = Field(None, description="A path such as `runs/7`, or its start: `runs`.")
    since: Moment | None = None
    until: Moment | None = None


def record(
    by: Actor, action: Action, target: str, changes: dict[str, Any] | None = None, **details: Any
) -> None:
    """Add an entry to the open transaction, so that it stands or falls with the change.

    `target` is a path under the API, such as `runs/7`. No detail may be a secret.
    """
    given = {name: value for name, value in details.items() if value is not None}
    token = {"id": by.token_id, "name": by.token_name} if by.token_id else None
    db.session.add(
        AuditEntry(
            user=by.name, action=action, target=target, details=given, changes=changes, token=token
        )
    )


def newest_entry() -> int:
    return db.session.scalar(sa.select(sa.func.max(AuditEntry.id))) or 0


def was_saved_since(entry: int, targets: Collection[str]) -> bool:
    """Unlike a time, an entry's number is in the order of the commits."""
    later = sa.select(AuditEntry.id).where(AuditEntry.id > entry, AuditEntry.target.in_(targets))
    return db.session.scalar(later.where(AuditEntry.action == Action.REPLACE)) is not None


def list_entries(wanted: AuditFilter) -> Sequence[AuditEntry]:
    """Newest first: a page, and one more if there is one."""
    query = sa.select(AuditEntry).where(AuditEntry.id < wanted.before)
    if wanted.user:
        query = query.where(AuditEntry.user == wanted.user)
    if wanted.action:
        query = query.where(AuditEntry.action == wanted.action)
    if wanted.target:
        under = AuditEntry.target.startswith(f"{wanted.target}/", autoescape=True)
        query = query.where((AuditEntry.target == wanted.target) | under)
    if wanted.since:
        query = query.where(AuditEntry.time >= wanted.since)
    if wanted.until:
        query = query.where(AuditEntry.time < wanted.until)
    return db.session.scalars(query.order_by(AuditEntry.id.desc()).limit(wanted.per_page + 1)).all()
