from collections.abc import Iterable, Mapping
from typing import Any

from flask import Blueprint, render_template

from webapp.core.named.page_routes import add_pages
from webapp.core.problems import Invalid
from webapp.core.reading.typed_values import yaml_warnings
from webapp.core.web.form_fields import Data, Fields, Values
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, requires
from webapp.resources.credentials.edit_form import CredentialChoice, credential_options
from webapp.resources.inventories.schema import InventoryIn
from webapp.resources.inventories.store import inventories
from webapp.resources.inventories.text import typed_value_warnings
from webapp.resources.projects.folders import project_names

_OF_SOURCE = {"text": ["inventory_text"], "data": ["inventory"], "project": ["project", "path"]}

pages = Blueprint("inventories", __name__)


class _EditForm(Fields):
    def fill(self, body: Mapping[str, Any], prefix: str = "") -> Values:
        source = next(name for name, own in _OF_SOURCE.items() if own[0] in body)
        return super().fill(body) | {"source": source}

    def read(self, form: Form, prefix: str = "", only: Iterable[str] | None = None) -> Values:
        own = _OF_SOURCE.get(form.text("source"), _OF_SOURCE["text"])
        body = super().read(form, only=[*own, "environment", "credential", "more_texts"])
        if own[-1] not in body:
            raise Invalid(own[-1], "Fill this in.")
        return body


add_pages(
    pages,
    inventories,
    _EditForm(
        InventoryIn,
        ["environment", "inventory_text", "inventory", "project", "path"],
        credential=CredentialChoice(),
        more_texts=Data(),
    ),
    lambda: {"credential_options": credential_options, "projects": project_names()},
    new=lambda: {"source": "text"},
)


@pages.post("/typed-values")
@requires(Permission.EDIT_THINGS)
def typed_values() -> str:
    """The warnings under any form's field of YAML, or of an inventory, while it is typed."""
    kind, text = Form().text("kind"), Form().text("text")
    is_inventory = kind == "inventory"
    found = typed_value_warnings(text) if is_inventory else yaml_warnings(text, kind == "secret")
    return render_template("resources/inventories/_warnings.html", warnings=found)
