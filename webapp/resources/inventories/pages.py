from typing import Any

from flask import Blueprint, render_template

from webapp.core.named.page_routes import add_pages
from webapp.core.problems import Invalid
from webapp.core.reading.fields import words
from webapp.core.reading.typed_values import yaml_warnings
from webapp.core.web.forms import Form, as_yaml
from webapp.core.web.permissions import Permission, requires
from webapp.resources.credentials.choice_field import (
    chosen_credential,
    credential_fields,
    credential_options,
)
from webapp.resources.inventories.store import inventories
from webapp.resources.inventories.text import typed_value_warnings
from webapp.resources.projects.folders import project_names

pages = Blueprint("inventories", __name__)


def _to_body(form: Form) -> dict[str, Any]:
    body = chosen_credential(form) | form.filled("environment")
    if form.text("source") == "project":
        paths = form.lines("path").get("path", [])
        is_one = len(paths) == 1 and not form.initial.get("has_list_of_paths")
        return body | form.filled("project") | {"path": paths[0] if is_one else paths}
    if form.text("source") == "data":
        if (hosts := form.data("inventory")) is None:
            raise Invalid("inventory", "List some hosts.")
        return body | {"inventory": hosts}
    text = form.upload("file") or form.text("inventory_text")
    if not text.strip():
        raise Invalid("inventory_text", "Paste an inventory, or choose a file.")
    return body | {"inventory_text": text}


def _to_fields(thing: Any) -> dict[str, Any]:
    fields = dict(thing.shown, source="project" if "project" in thing.shown else "text")
    fields["has_list_of_paths"] = isinstance(fields.get("path"), list)
    fields["path"] = "\n".join(words(fields.get("path")))
    if "inventory" in fields:
        fields |= {"source": "data", "inventory": as_yaml(fields["inventory"])}
    return fields | credential_fields(thing.shown)


def _choices() -> dict[str, Any]:
    return {"credential_options": credential_options, "projects": project_names()}


add_pages(pages, inventories, _to_body, _to_fields, _choices, defaults={"source": "text"})


@pages.post("/typed-values")
@requires(Permission.EDIT_THINGS)
def typed_values() -> str:
    """The warnings under any form's field of YAML, or of an inventory, while it is typed."""
    kind, text = Form().text("kind"), Form().text("text")
    is_inventory = kind == "inventory"
    found = typed_value_warnings(text) if is_inventory else yaml_warnings(text, kind == "secret")
    return render_template("resources/inventories/_warnings.html", warnings=found)
