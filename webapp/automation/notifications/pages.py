from typing import Any

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from webapp.automation.notifications.audience import environments_told_of, saver_of, tells_of
from webapp.automation.notifications.models import Notification
from webapp.automation.notifications.schema import BY_DEFAULT, OCCASIONS, NotificationIn
from webapp.automation.notifications.sending import list_deliveries, send_test
from webapp.automation.notifications.store import notifications
from webapp.automation.templates.store import templates
from webapp.core.named.page_routes import add_pages
from webapp.core.web.form_fields import Fields
from webapp.core.web.permissions import Permission, current_actor, requires

pages = Blueprint("notifications", __name__)


@pages.context_processor
def _helpers() -> dict[str, Any]:
    return {"list_deliveries": list_deliveries, "told_of": _told_of, "is_orphaned": _is_orphaned}


def _told_of(notification: Notification) -> list[str]:
    return list(filter(current_actor().sees, environments_told_of(notification)))


def _is_orphaned(notification: Notification) -> bool:
    """Whether it is silent about environments that the reader could have it tell of."""
    if own := notification.masked.get("environment"):
        return not tells_of(notification, own)
    return bool(current_actor().standings) and saver_of(notification) is None


add_pages(
    pages,
    notifications,
    Fields(NotificationIn, ["url", "secret", "on", "templates", "environment", "include_output"]),
    context=lambda: {"occasions": OCCASIONS, "templates": templates.names()},
    new=lambda: {"on": BY_DEFAULT, "include_output": True},
)


@pages.post("/notifications/<name>/test")
@requires(Permission.EDIT_THINGS)
def test(name: str) -> ResponseReturnValue:
    if error := send_test(notifications.get(name)).error:
        flash(f"The test of {name} failed. {error}", "error")
    else:
        flash(f"The test message of {name} was sent.")
    return redirect(url_for(".index"), 303)
