"""The OpenAPI document, built from the views' annotations, and the page that shows it."""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import Any, get_type_hints

from flask import Blueprint, Flask, render_template, request
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema
from werkzeug.routing import Rule

from webapp import __version__
from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import PREFIX
from webapp.core.web.errors import PROBLEM_JSON, ProblemOut
from webapp.core.web.permissions import LEAST_ROLE, Permission, requires

pages = Blueprint("reference", __name__)
_PLACEHOLDER = re.compile(r"<(?:(\w+):)?(\w+)>")
_REFUSALS = (400, 401, 403, 404, 408, 409, 413, 422, 429, 503)
_BY_GUNICORN = {414: "text/html"}
_FORMS = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
_FILES = ("application/json", "application/yaml")
_IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "required": False,
    "schema": {"type": "string", "description": "The `ETag` that you read. A stale one is a 412."},
}

Use = tuple[type[BaseModel], JsonSchemaMode]


def build_document(app: Flask, server_url: str) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    slots: list[tuple[Use, dict[str, Any]]] = []
    for rule in sorted(app.url_map.iter_rules(), key=str):
        if rule.rule.startswith(PREFIX):
            for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
                operation = _operation(rule, app.view_functions[rule.endpoint], slots)
                paths.setdefault(_PLACEHOLDER.sub(r"{\2}", rule.rule), {})[method.lower()] = (
                    operation
                )
    uses = list(dict.fromkeys(use for use, _ in slots))
    references, schemas = models_json_schema(uses, ref_template="#/components/schemas/{model}")
    for use, slot in slots:
        slot.update(references[use])
    return {
        "openapi": "3.1.0",
        "info": {"title": "playdeck", "version": __version__},
        "servers": [{"url": server_url}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(rule: Rule, view: Any, slots: list[tuple[Use, dict[str, Any]]]) -> dict[str, Any]:
    def schema_of(model: type[BaseModel], mode: JsonSchemaMode) -> dict[str, Any]:
        slot: dict[str, Any] = {}
        slots.append(((model, mode), slot))
        return {"schema": slot}

    def response(status: int, *answers: Any) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for answer in filter(None, answers):
            if isinstance(answer, str):
                content[answer] = {}
            else:
                media_type = PROBLEM_JSON if answer is ProblemOut else "application/json"
                content[media_type] = schema_of(answer, "serialization")
        return {"description": HTTPStatus(status).phrase} | (
            {"content": content} if content else {}
        )

    hints = get_type_hints(view)
    summary, _, description = (inspect.getdoc(view) or "").partition("\n\n")
    plain = {204: None} if hints["return"] is type(None) else {200: hints["return"]}
    answers = dict.fromkeys(_REFUSALS, ProblemOut) | _BY_GUNICORN | getattr(view, "answers", plain)
    operation: dict[str, Any] = {
        "operationId": _operation_id(rule),
        "tags": [view.section.replace("_", " ")],
        "summary": summary,
        "description": description,
        "parameters": [*_path_parameters(rule), *_query_parameters(hints.get("query"))],
        "responses": {
            str(status): response(status, *(each if isinstance(each, tuple) else [each]))
            for status, each in sorted(answers.items())
        },
    }
    if HTTPStatus.PRECONDITION_FAILED in answers:
        operation["parameters"].append(_IF_MATCH)
    if view.permission is Permission.PUBLIC:
        operation["security"] = []
    else:
        operation["x-least-role"] = LEAST_ROLE[view.permission]
    if "body" in hints:
        forms = _FORMS if hints["body"].uploads else _FORMS[:2]
        content = {form: schema_of(hints["body"], "validation") for form in forms}
        operation["requestBody"] = {"content": content}
    if schema := getattr(view, "file_schema", None):
        content = {form: schema_of(schema, "validation") for form in _FILES}
        operation["requestBody"] = {"content": content, "required": True}
    return operation


def _operation_id(rule: Rule) -> str:
    """Such as `post_runs_run_id_cancel`. It stays as long as the route does."""
    (method,) = (rule.methods or set()) - {"HEAD", "OPTIONS"}
    path = re.sub(r"\w+:", "", rule.rule.removeprefix(PREFIX))
    return "_".join([method.lower(), *re.findall(r"[^\W_]+", path)])


def _path_parameters(rule: Rule) -> Iterator[dict[str, Any]]:
    for converter, name in _PLACEHOLDER.findall(rule.rule):
        schema = {"type": "integer", "minimum": 1} if converter == "int" else {"type": "string"}
        yield {"name": name, "in": "path", "required": True, "schema": schema}


def _query_parameters(query: type[BaseModel] | None) -> Iterator[dict[str, Any]]:
    if query is None:
        return
    document = query.model_json_schema()

    def inline(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        part = dict(part)
        if reference := part.pop("$ref", None):
            part |= document["$defs"][reference.rpartition("/")[2]]
        # A query has no null: the parameter is left out instead.
        branches = [each for each in part.pop("anyOf", []) if each != {"type": "null"}]
        part |= inline(branches[0]) if branches else {}
        return {key: inline(each) for key, each in part.items() if each is not None}

    for name, schema in document["properties"].items():
        required = name in document.get("required", [])
        yield {"name": name, "in": "query", "required": required, "schema": inline(schema)}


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
