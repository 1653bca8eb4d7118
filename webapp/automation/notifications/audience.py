"""Which environments a notification tells of."""

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.models import User
from webapp.accounts.standings import actor_of
from webapp.automation.notifications.models import Notification
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything


def tells_of(notification: Notification, environment: str | None) -> bool:
    if (own := notification.masked.get("environment")) and own != environment:
        return False
    if not environment:
        return True
    saver = saver_of(notification)
    return bool(saver and actor_of(saver).sees(environment))


def saver_of(notification: Notification) -> User | None:
    """None if they have been deleted or disabled, or were never recorded."""
    saver = db.session.get(User, notification.saved_by or 0, populate_existing=True)
    return None if saver is None or saver.disabled else saver


def environments_told_of(notification: Notification) -> list[str]:
    """Whether or not the reader may see them."""
    with seeing_everything():
        names = db.session.scalars(sa.select(Environment.name).order_by(Environment.name)).all()
    return [name for name in names if tells_of(notification, name)]
