"""Serving the OpenAPI document, and the page that shows it."""

from functools import cache
from typing import Any

from flask import Blueprint, Flask, render_template, request

from webapp.core.settings import this_app
from webapp.core.web.openapi import build_document
from webapp.core.web.permissions import Permission, requires

pages = Blueprint("reference", __name__)


@cache
def _document(app: Flask, root: str) -> dict[str, Any]:
    return build_document(app, root or "/")


@pages.get("/openapi.json")
@requires(Permission.PUBLIC)
def openapi() -> dict[str, Any]:
    return _document(this_app(), request.script_root)


@pages.get("/docs")
@requires(Permission.PUBLIC)
def docs() -> str:
    return render_template("core/reference.html", document=openapi())
