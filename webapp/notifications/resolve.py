"""The saved notifications."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from webapp.job_templates.resolve import templates
from webapp.named.routes import ThingIn
from webapp.named.shelf import Checked, Shelf
from webapp.notifications import by_apprise, by_webhook
from webapp.notifications.models import Notification
from webapp.problems import Invalid
from webapp.reading.fields import Line, LongLine
from webapp.reading.secrets import Change
from webapp.web.permissions import Actor

Occasion = Literal["successful", "failed", "error", "timeout", "canceled", "waiting"]
OCCASIONS: tuple[str, ...] = get_args(Occasion)
BAD_ENDS: list[Occasion] = ["failed", "error", "timeout"]


class NotificationIn(ThingIn):
    read_only = ("service",)

    url: Annotated[LongLine, Field(max_length=4000)] = Field(
        description="An http or https URL for a signed JSON webhook, or an Apprise URL."
    )
    secret: Line | None = Field(None, description="Signs the webhook. By default the URL does.")
    on: Annotated[list[Occasion], Field(min_length=1)] = Field(
        BAD_ENDS, description="The statuses to tell of."
    )
    templates: list[Line] = Field([], description="Only runs of these. By default, every run.")


def map_notification(body: dict[str, Any], change: Change) -> dict[str, Any]:
    """The mapper for the secrets of a notification."""
    return body | {name: change((name,), body[name]) for name in ("url", "secret") if name in body}


def _check(name: str, given: NotificationIn, _by: Actor) -> Checked:
    for index, template in enumerate(given.templates):
        templates.body_of(template, f"templates.{index}")
    if not (scheme := re.match(r"([a-z][a-z0-9+]{0,30})://", given.url, re.IGNORECASE)):
        raise Invalid("url", "Give a whole URL, such as https://example.com/hook or slack://...")
    if is_webhook := by_webhook.takes(given.url):
        by_webhook.check(given.url)
    elif given.secret:
        raise Invalid("secret", "Only an http or https webhook is signed.")
    elif not (before := notifications.find(name)) or before.body["url"] != given.url:
        by_apprise.check(given.url)
    service = "webhook" if is_webhook else scheme[1].lower()
    return Checked(
        uses=map(templates.path, given.templates),
        shown={"service": service, "on": given.on, "templates": given.templates},
    )


notifications: Shelf[Notification, NotificationIn] = Shelf(
    "notifications", "notification", Notification, NotificationIn, map_notification, _check
)
