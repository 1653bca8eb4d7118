"""Blueprints for `/api/v1`, whose views say by their annotations what they take and give.

A parameter named `body` or `query` is read into its schema, and a returned model becomes JSON.
The OpenAPI document is built from the same annotations.
"""

import functools
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, get_type_hints

from flask import Blueprint, Response, request
from pydantic import BaseModel, ConfigDict, PlainSerializer, WithJsonSchema

from webapp.core.reading.fields import Schema
from webapp.core.web.bodies import read_body, read_query
from webapp.core.web.permissions import Permission, View
from webapp.rundir.events import timestamp

PREFIX = "/api/v1"

Answer = type[BaseModel] | str | None
"""A model, a media type, or no body."""

Time = Annotated[
    datetime,
    PlainSerializer(timestamp, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class Out(BaseModel):
    """The base of what the API answers."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


class Api(Blueprint):
    """The OpenAPI document lists a route under its own `section`, or else its blueprint's."""

    def __init__(self, name: str, section: str | None = None) -> None:
        super().__init__(f"{name}_api", __name__, url_prefix=PREFIX)
        self._section = section or name

    def route(self, rule: str, **options: Any) -> Callable[[View], View]:
        def register(view: View) -> View:
            vars(view)["section"] = options.pop("section", self._section)
            self.add_url_rule(rule, view_func=_typed(view), **options)
            return view

        return register

    def get(self, rule: str, **options: Any) -> Callable[[View], View]:
        return self.route(rule, methods=["GET"], **options)

    def post(self, rule: str, **options: Any) -> Callable[[View], View]:
        return self.route(rule, methods=["POST"], **options)

    def put(self, rule: str, **options: Any) -> Callable[[View], View]:
        return self.route(rule, methods=["PUT"], **options)

    def delete(self, rule: str, **options: Any) -> Callable[[View], View]:
        return self.route(rule, methods=["DELETE"], **options)


def answers(by_status: dict[int, Answer | tuple[Answer, ...]]) -> Callable[[View], View]:
    """Document a view that answers anything but a 200 with the model that it returns."""

    def declare(view: View) -> View:
        vars(view)["answers"] = by_status
        return view

    return declare


def takes_file(schema: type[BaseModel]) -> Callable[[View], View]:
    """Document a view that reads a JSON or YAML file with `read_file`."""

    def declare(view: View) -> View:
        vars(view)["file_schema"] = schema
        return view

    return declare


def json_response(model: BaseModel, status: int = 200, **headers: str) -> Response:
    return Response(
        model.model_dump_json(by_alias=True) + "\n", status, headers, "application/json"
    )


def no_content() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def _typed(view: Callable[..., Any]) -> Callable[..., Any]:
    hints = get_type_hints(view)

    @functools.wraps(view)
    def call(**arguments: Any) -> Any:
        # A route that takes no field refuses any, rather than ignoring it.
        is_for_strangers = vars(view).get("permission") is Permission.PUBLIC
        if "query" in hints:
            arguments["query"] = read_query(hints["query"])
        elif request.args and not is_for_strangers:
            read_query(Schema)
        if "body" in hints:
            arguments["body"] = read_body(hints["body"])
        elif request.method == "POST" and not (is_for_strangers or "file_schema" in vars(view)):
            read_body(Schema)
        answer = view(**arguments)
        if isinstance(answer, BaseModel):
            return json_response(answer)
        if isinstance(answer, tuple):
            return json_response(*answer)
        return no_content() if answer is None else answer

    return call
