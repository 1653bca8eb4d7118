from typing import Any

from flask import Blueprint, render_template, request

from webapp.credentials.resolve import credentials
from webapp.inventories.resolve import inventories
from webapp.named.page_routes import add_pages
from webapp.problems import Invalid, Problem
from webapp.projects.folders import project_names
from webapp.runs.preview import inventory_hosts
from webapp.web.forms import Form, as_yaml
from webapp.web.permissions import Permission, requires

pages = Blueprint("inventories", __name__)

_KEPT = ":kept"
"""Stands for a credential in place or a list of them, which only the API can give."""


def _to_body(form: Form) -> dict[str, Any]:
    body = form.filled("credential")
    if body.get("credential") == _KEPT:
        body["credential"] = form.initial.get("kept_credential")
    if form.text("source") == "project":
        return body | form.filled("project", "path")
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
    if "inventory" in fields:
        fields |= {"source": "data", "inventory": as_yaml(fields["inventory"])}
    if not isinstance(fields.get("credential", ""), str):
        fields |= {"credential": _KEPT, "kept_credential": fields["credential"]}
    return fields


def _choices() -> dict[str, Any]:
    return {"credentials": {n: n for n in credentials.names()}, "projects": project_names()}


add_pages(pages, inventories, _to_body, _to_fields, _choices, defaults={"source": "text"})


@pages.get("/inventories/<name>/hosts")
@requires(Permission.EDIT_THINGS)
def hosts(name: str) -> str:
    thing, form, found = inventories.get(name), Form(request.args.to_dict()), {}
    try:
        found = inventory_hosts(name, form.text("pattern").strip() or "all")
    except Problem as problem:
        form.refuse(problem)
    return render_template("inventories/hosts.html", thing=thing, form=form, hosts=found)
