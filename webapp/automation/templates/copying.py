"""Copying a template."""

from webapp.automation.templates.models import Template
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.permissions import Actor, Permission


def copy_template(name: str, new_name: str, by: Actor) -> Template:
    """With its secrets, but not its webhook, whose secret is for one address."""
    for environment in templates.get(name).environments:
        by.require(Permission.EDIT_THINGS, environment)
    body = templates.body_of(name, "").as_given() | {"webhook": None}
    taken = Invalid("name", "Another template has this name. Choose a new one.")
    return templates.create(new_name, validate(TemplateIn, body), by, taken).thing
