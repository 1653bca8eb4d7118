"""The document as a whole, for editors and the OpenAPI document. Each store checks its entries."""

from functools import cache
from typing import Any

from webapp.accounts.environments.schema import EnvironmentIn
from webapp.automation.configuration.kinds import STORES
from webapp.automation.notifications.schema import NotificationIn
from webapp.automation.schedules.schema import ScheduleIn
from webapp.automation.templates.schema import TemplateIn
from webapp.core.reading.fields import Schema
from webapp.resources.credentials.schema import SavedCredentialIn
from webapp.resources.inventories.schema import InventoryIn
from webapp.resources.projects.schema import ProjectIn

IGNORED_KEYS = r"^(x-|\$schema$)"
"""At the top of a document, as a home for anchors."""
MANAGED_BY = "managed_by"


class Configuration(Schema):
    """Each key maps names to the bodies that `PUT` takes."""

    environments: dict[str, EnvironmentIn] = {}
    credentials: dict[str, SavedCredentialIn] = {}
    projects: dict[str, ProjectIn] = {}
    inventories: dict[str, InventoryIn] = {}
    templates: dict[str, TemplateIn] = {}
    schedules: dict[str, ScheduleIn] = {}
    notifications: dict[str, NotificationIn] = {}


@cache
def json_schema() -> dict[str, Any]:
    schema = Configuration.model_json_schema()
    for store in STORES.values():
        schema["$defs"][store.schema.__name__]["properties"][MANAGED_BY] = {
            "type": "string",
            "description": "The project whose `config` file has it.",
        }
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "playdeck configuration",
        "patternProperties": {IGNORED_KEYS: {}},
    }
