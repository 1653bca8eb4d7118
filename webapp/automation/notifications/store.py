"""The saved notifications."""

import re
from collections.abc import Callable
from functools import partial

from webapp.accounts.environments.store import use_environment
from webapp.automation.notifications import by_apprise, by_webhook
from webapp.automation.notifications.audience import environments_told_of
from webapp.automation.notifications.models import Notification
from webapp.automation.notifications.schema import NotificationIn, map_notification
from webapp.automation.templates.store import templates
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Forbidden, Invalid
from webapp.core.storage.database import release_connection
from webapp.core.web.permissions import Actor


def _check(name: str, given: NotificationIn, by: Actor) -> CheckResult:
    for index, template in enumerate(given.templates):
        templates.body_of(template, f"templates.{index}")
    if not (scheme := re.match(r"([a-z][a-z0-9+]{0,30})://", given.url, re.IGNORECASE)):
        raise Invalid("url", "Give a whole URL, such as https://example.com/hook or slack://...")
    trial: Callable[[], list[str]] = list
    if is_webhook := by_webhook.takes(given.url):
        by_webhook.check(given.url)
    elif given.secret:
        raise Invalid("secret", "Only an http or https webhook is signed.")
    elif not (before := notifications.find(name)) or before.with_secrets["url"] != given.url:
        trial = partial(_ask_apprise, given.url)
    service = "webhook" if is_webhook else scheme[1].lower()
    return CheckResult(
        uses=[*map(templates.path, given.templates), *use_environment(given.environment)],
        columns={"saved_by": by.user_id},
        trial=trial,
        masked={"service": service}
        | given.model_dump(include={"on", "templates", "include_output"}),
    )


def _ask_apprise(url: str) -> list[str]:
    release_connection()
    by_apprise.check(url)
    return []


class _NotificationStore(NamedThingStore[Notification, NotificationIn]):
    def require_edit(self, thing: Notification, by: Actor) -> None:
        super().require_edit(thing, by)
        # Otherwise an outsider could silence it.
        if thing.visible_to_reader != thing.masked or not all(
            map(by.sees, environments_told_of(thing))
        ):
            raise Forbidden(
                f"The notification {thing.name} also tells of runs that you may not see. "
                "Save yours under another name."
            )


notifications: _NotificationStore = _NotificationStore(
    "notifications", "notification", Notification, NotificationIn, map_notification, _check
)
