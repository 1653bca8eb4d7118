"""Storing the messages that a run calls for. Sending comes later, so it never delays a run."""

import sqlalchemy as sa

from webapp.automation.notifications.message import about_run
from webapp.automation.notifications.models import Notification, NotificationDelivery
from webapp.core.storage.database import db, now
from webapp.runs.models import Run


def announce(run: Run) -> None:
    """Add the messages for the run's present status to the open transaction."""
    for key, shown in db.session.execute(sa.select(Notification.id, Notification.shown)).all():
        is_covered = not shown["templates"] or run.template in shown["templates"]
        if is_covered and run.status in shown["on"]:
            message = about_run(run, shown.get("include_output", True))
            db.session.add(
                NotificationDelivery(
                    notification_id=key, run_id=run.id, message=message, next_attempt_at=now()
                )
            )
