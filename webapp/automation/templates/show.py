"""A template as the API shows it."""

from typing import Any
from urllib.parse import quote

from webapp.automation.templates.models import Template
from webapp.core.named.schema import ThingOut, show_thing
from webapp.core.settings import settings
from webapp.core.web.api_blueprint import PREFIX, Out


class SurveyOut(Out):
    survey: list[dict[str, Any]] = []
    ask: list[str] = []
    inventories: list[str] = []
    approval: bool = False


def webhook_url(name: str) -> str:
    return f"{settings().public_url}{PREFIX}/templates/{quote(name)}/webhook"


def show_template(template: Template) -> ThingOut:
    url = webhook_url(template.name) if "webhook" in template.masked else None
    shown = show_thing(template).model_dump()
    return ThingOut.model_validate(SurveyOut().model_dump() | shown | {"webhook_url": url})
