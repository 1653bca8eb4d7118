"""The four API routes that every kind of named thing has."""

from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import ConfigDict, model_validator

from webapp.named.models import NamedThing
from webapp.named.shelf import Shelf
from webapp.reading.fields import Schema
from webapp.web.api import Api, Out, Time, answers
from webapp.web.paging import AfterName, Page, page_of
from webapp.web.permissions import Permission, current_actor, requires


class ThingIn(Schema):
    """The base of a PUT's body. It ignores what reading adds, so read, edit and write works."""

    read_only: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        added = ("name", "created_at", "updated_at", *cls.read_only)
        return {name: value for name, value in given.items() if name not in added}


class ThingOut(Out):
    """A saved thing: the fields of its PUT, with secrets masked."""

    model_config = ConfigDict(extra="allow")

    name: str
    created_at: Time
    updated_at: Time


def show_thing(thing: NamedThing) -> ThingOut:
    times = {"created_at": thing.created_at, "updated_at": thing.updated_at}
    return ThingOut.model_validate({"name": thing.name, **thing.shown, **times})


def add_routes(
    api: Api,
    shelf: Shelf[Any, Any],
    show: Callable[[Any], ThingOut] = show_thing,
    read: Permission = Permission.EDIT_THINGS,
) -> None:
    @requires(read)
    def list_all(query: AfterName) -> Page[ThingOut]:
        things = shelf.page(query.after, query.per_page + 1)
        return page_of(things, query, lambda thing: thing.name, show)

    @requires(read)
    def read_one(name: str) -> ThingOut:
        return show(shelf.get(name))

    @requires(Permission.EDIT_THINGS)
    @answers({200: ThingOut, 201: ThingOut})
    def save(name: str, body: Schema) -> tuple[ThingOut, int]:
        thing, is_new = shelf.save(name, body, current_actor())
        return show(thing), 201 if is_new else 200

    @requires(Permission.EDIT_THINGS)
    def delete(name: str) -> None:
        shelf.delete(name, current_actor())

    save.__annotations__["body"] = shelf.schema
    every, one = f"/{shelf.plural}", f"/{shelf.plural}/<name>"
    for route, view, summary in (
        (api.get(every), list_all, f"List the {shelf.plural}."),
        (api.get(one), read_one, f"Read one {shelf.singular}, with its secrets masked."),
        (api.put(one), save, f"Create or replace one {shelf.singular}."),
        (api.delete(one), delete, f"Delete one {shelf.singular} that is not in use."),
    ):
        view.__doc__ = summary
        route(view)
