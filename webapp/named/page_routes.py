"""The pages that every kind of named thing has: list, create, edit and delete."""

from collections.abc import Callable, Mapping
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.named.models import NamedThing
from webapp.named.shelf import Shelf, users_of
from webapp.problems import Conflict, Invalid
from webapp.reading.fields import validate
from webapp.web.forms import Form, form_page
from webapp.web.permissions import Permission, current_actor, requires

_PER_PAGE = 200


def add_pages(
    pages: Blueprint,
    shelf: Shelf[Any, Any],
    to_body: Callable[[Form], dict[str, Any]],
    to_fields: Callable[[Any], Mapping[str, Any]] = lambda thing: thing.shown,
    context: Callable[[], dict[str, Any]] = dict,
    defaults: Mapping[str, Any] | None = None,
    read: Permission = Permission.EDIT_THINGS,
) -> None:
    """Add the endpoints `index`, `new`, `edit` and `delete`.

    They render `index.html` (with `things`) and `form.html` (with `form`, and `thing` or None)
    from the blueprint's folder of templates, which extend those in `named/`. `to_body` turns the
    form into the body of a PUT, `to_fields` a saved thing into the form's values, and `context`
    gives the form's template whatever else it needs. A new thing's form starts from `defaults`
    and the query string.
    """

    def show_form(thing: NamedThing | None, initial: Mapping[str, Any]) -> ResponseReturnValue:
        def save(form: Form) -> str:
            name = thing.name if thing else form.text("name").strip()
            if thing is None and shelf.find(name):
                raise Invalid("name", f"Another {shelf.singular} has this name. Choose a new one.")
            shelf.save(name, validate(shelf.schema, to_body(form)), current_actor())
            flash(f"Saved the {shelf.singular} {name}.")
            return url_for(".index")

        users = users_of(shelf.path(thing.name)) if thing else []
        more = {"shelf": shelf, "thing": thing, "used_by": users, **context()}
        return form_page(f"{pages.name}/form.html", save, initial, **more)

    @pages.get(f"/{shelf.plural}")
    @requires(read)
    def index() -> str:
        things = shelf.page(request.args.get("after", ""), _PER_PAGE + 1)
        more = url_for(".index", after=things[-2].name) if len(things) > _PER_PAGE else None
        template = f"{pages.name}/index.html"
        return render_template(template, shelf=shelf, things=things[:_PER_PAGE], more=more)

    @pages.route(f"/{shelf.plural}/new", methods=["GET", "POST"])
    @requires(Permission.EDIT_THINGS)
    def new() -> ResponseReturnValue:
        return show_form(None, {**(defaults or {}), **request.args.to_dict()})

    @pages.route(f"/{shelf.plural}/<name>/edit", methods=["GET", "POST"])
    @requires(Permission.EDIT_THINGS)
    def edit(name: str) -> ResponseReturnValue:
        thing = shelf.get(name)
        return show_form(thing, to_fields(thing))

    @pages.post(f"/{shelf.plural}/<name>/delete")
    @requires(Permission.EDIT_THINGS)
    def delete(name: str) -> ResponseReturnValue:
        try:
            shelf.delete(name, current_actor())
        except Conflict as problem:
            flash(problem.detail, "error")
        else:
            flash(f"Deleted the {shelf.singular} {name}.")
        return redirect(url_for(".index"), 303)
