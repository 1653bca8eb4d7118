"""The kinds of things in a document, and the order in which they need each other."""

from typing import Any

from webapp.accounts.environments.store import environments
from webapp.automation.notifications.store import notifications
from webapp.automation.schedules.store import schedules
from webapp.automation.templates.store import templates
from webapp.core.named.store import NamedThingStore
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.resources.projects.store import projects

Store = NamedThingStore[Any, Any]

_IN_ORDER: list[Store] = [
    *(environments, credentials, projects, inventories),
    *(templates, schedules, notifications),
]
STORES = {store.plural: store for store in _IN_ORDER}


def rank(plural: str, body: dict[str, Any]) -> tuple[int, bool]:
    """A thing needs only those of a lower rank. A pipeline needs the other templates."""
    return list(STORES).index(plural), bool(body.get("steps"))
