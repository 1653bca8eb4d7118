"""The four API routes that every kind of named thing has."""

from collections.abc import Callable
from typing import Any

from webapp.core.named.schema import ThingOut, show_thing
from webapp.core.named.store import NamedThingStore
from webapp.core.reading.fields import Schema
from webapp.core.web.api_blueprint import Api, answers
from webapp.core.web.paging import AfterName, Page, next_page
from webapp.core.web.permissions import Permission, current_actor, requires


def add_routes(
    api: Api,
    store: NamedThingStore[Any, Any],
    show: Callable[[Any], ThingOut] = show_thing,
    read: Permission = Permission.EDIT_THINGS,
) -> None:
    @requires(read)
    def list_all(query: AfterName) -> Page[ThingOut]:
        things, has_more = store.page(query.after, query.per_page)
        more = next_page(after=things[-1].name) if has_more and things else None
        return Page(items=[show(thing) for thing in things], next=more)

    @requires(read)
    def read_one(name: str) -> ThingOut:
        return show(store.get(name))

    @requires(Permission.EDIT_THINGS)
    @answers({200: ThingOut, 201: ThingOut})
    def save(name: str, body: Schema) -> tuple[ThingOut, int]:
        thing, is_new = store.save(name, body, current_actor())
        return show(thing), 201 if is_new else 200

    @requires(Permission.EDIT_THINGS)
    def delete(name: str) -> None:
        store.delete(name, current_actor())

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
