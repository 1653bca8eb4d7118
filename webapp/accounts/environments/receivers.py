"""Taking a deleted user out of the environments, so that a namesake inherits nothing."""

import sqlalchemy as sa

from webapp.accounts import signals
from webapp.accounts.environments.models import Environment
from webapp.core import audit
from webapp.core.changes import changes_between
from webapp.core.problems import Conflict
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor


def _remove_user(name: str, by: Actor) -> None:
    for each in db.session.scalars(sa.select(Environment)).all():
        members, approvers = each.masked["members"], each.masked["approvers"]
        if set(approvers) == {name}:
            cause = f"{name} is the last approver of {each.name}. Give it another one first."
            db.session.rollback()
            raise Conflict(cause)
        if name in members or name in approvers:
            without = {
                "members": {who: role for who, role in members.items() if who != name},
                "approvers": [who for who in approvers if who != name],
            }
            changes = changes_between(each.masked, each.masked | without)
            each.with_secrets, each.masked = each.with_secrets | without, each.masked | without
            each.updated_at = now()
            audit.record(by, audit.Action.REPLACE, each.path, changes)


signals.user_deleted.connect(_remove_user)
