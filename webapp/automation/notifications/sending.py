"""Sending stored messages, and trying again."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from webapp.automation.notifications import by_apprise, by_webhook
from webapp.automation.notifications.audience import tells_of
from webapp.automation.notifications.message import Message, NotSent, as_test
from webapp.automation.notifications.models import (
    DeliveryStatus,
    Notification,
    NotificationDelivery,
)
from webapp.core.problems import NotFound
from webapp.core.storage.database import LARGEST_INTEGER, db, now
from webapp.core.storage.trimming import keep_newest

log = logging.getLogger(__name__)

_PAUSE_SECONDS = (2, 10, 60, 5 * 60, 15 * 60, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
_SETTLED_KEPT = 100


def notifications_with_work(moment: datetime) -> list[int]:
    due = sa.select(NotificationDelivery.notification_id).where(
        NotificationDelivery.next_attempt_at <= moment
    )
    return list(set(db.session.scalars(due)))


def send_due(notification_id: int, clock: Callable[[], datetime] = now) -> None:
    """Send one notification's messages, oldest first. A crash may send one of them twice."""
    mine = sa.select(NotificationDelivery).filter_by(notification_id=notification_id)
    oldest = mine.order_by(NotificationDelivery.id).limit(1)
    while due := db.session.scalar(oldest.where(NotificationDelivery.next_attempt_at <= clock())):
        target = db.session.get(Notification, notification_id, populate_existing=True)
        if target is None:
            return
        if due.environment and not tells_of(target, due.environment):
            db.session.delete(due)
            db.session.commit()
            continue
        if (
            body := db.session.scalar(sa.select(Notification.with_secrets).filter_by(id=target.id))
        ) is None:
            return
        error = _attempt(body, due.message)
        outcome: dict[str, Any] = {"status": _settled(error), "next_attempt_at": None}
        if error and due.attempts < len(_PAUSE_SECONDS):
            outcome = {"next_attempt_at": clock() + timedelta(seconds=_PAUSE_SECONDS[due.attempts])}
        elif error:
            log.warning("run=%s: a notification is given up: %s", due.run_id, error)
        this = sa.update(NotificationDelivery).filter_by(id=due.id)
        db.session.execute(this.values(attempts=due.attempts + 1, error=error, **outcome))
        _trim(notification_id)
        db.session.commit()


def send_test(notification: Notification) -> NotificationDelivery:
    """Try once, and at once."""
    name, message = notification.name, as_test(notification.name)
    error = _attempt(notification.with_secrets, message)
    delivery = NotificationDelivery(
        notification_id=notification.id,
        message=message,
        status=_settled(error),
        attempts=1,
        error=error,
    )
    db.session.add(delivery)
    try:
        _trim(notification.id)
        db.session.commit()
    except sa.exc.IntegrityError:
        db.session.rollback()
        raise NotFound(f"The notification {name} has just been deleted.") from None
    return delivery


def list_deliveries(
    notification: Notification, most: int, before: int = LARGEST_INTEGER
) -> list[NotificationDelivery]:
    key = NotificationDelivery.id
    mine = sa.select(NotificationDelivery).filter_by(notification_id=notification.id)
    return list(db.session.scalars(mine.where(key < before).order_by(key.desc()).limit(most)))


def _attempt(target: dict[str, Any], message: Message) -> str | None:
    """Return the cause of a failure."""
    db.session.commit()  # Give the connection back before the wait.
    try:
        if by_webhook.takes(target["url"]):
            by_webhook.send(target["url"], target.get("secret"), message)
        else:
            by_apprise.send(target["url"], message)
    except NotSent as trouble:
        return str(trouble)
    return None


def _settled(error: str | None) -> DeliveryStatus:
    return DeliveryStatus.FAILED if error else DeliveryStatus.SENT


def _trim(notification_id: int) -> None:
    keep_newest(
        NotificationDelivery.id,
        _SETTLED_KEPT,
        NotificationDelivery.notification_id == notification_id,
        NotificationDelivery.status != DeliveryStatus.PENDING,
    )
