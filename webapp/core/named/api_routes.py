"""The four API routes that every kind of named thing has."""

from collections.abc import Callable
from typing import Any

from flask import Response

from webapp.core.named.schema import SavedOut, ThingOut, show_thing
from webapp.core.named.store import NamedThingStore, Saved
from webapp.core.reading.fields import Schema
from webapp.core.web.api_blueprint import Api, answers, json_response
from webapp.core.web.errors import ProblemOut
from webapp.core.web.paging import NameSearch, Page, next_page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.core.web.versions import as_etag, seen_in_header


def answer_saved(saved: Saved[Any], show: Callable[[Any], ThingOut]) -> Response:
    shown = show(saved.thing)
    if saved.warnings:
        shown = shown.model_copy(update={"warnings": saved.warnings})
    return json_response(shown, 201 if saved.is_new else 200, ETag=as_etag(saved.thing.version))


def add_routes(
    api: Api,
    store: NamedThingStore[Any, Any],
    show: Callable[[Any], ThingOut] = show_thing,
    read: Permission = Permission.EDIT_THINGS,
) -> None:
    @requires(read)
    def list_all(query: NameSearch) -> Page[ThingOut]:
        things, has_more = store.page(query)
        more = next_page(after=things[-1].name) if has_more and things else None
        return Page(items=[show(thing) for thing in things], next=more)

    @requires(read)
    @answers({200: ThingOut})
    def read_one(name: str) -> Response:
        thing = store.get(name)
        return json_response(show(thing), ETag=as_etag(thing.version))

    @requires(store.edited_with)
    @answers({200: SavedOut, 201: SavedOut, 412: ProblemOut})
    def save(name: str, body: Schema) -> Response:
        saved = store.save(name, body, current_actor(), seen_in_header())
        return answer_saved(saved, show)

    @requires(store.edited_with)
    @answers({204: None, 412: ProblemOut})
    def delete(name: str) -> None:
        store.delete(name, current_actor(), seen_in_header())

    save.__annotations__["body"] = store.schema
    every, one = f"/{store.plural}", f"/{store.plural}/<name>"
    for route, view, summary in (
        (api.get(every), list_all, f"List the {store.plural}."),
        (api.get(one), read_one, f"Read one {store.singular}, with its secrets masked."),
        (api.put(one), save, f"Create or replace one {store.singular}."),
        (api.delete(one), delete, f"Delete one {store.singular} that is not in use."),
    ):
        view.__doc__ = summary
        route(view)
