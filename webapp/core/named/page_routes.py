"""The pages that every kind of named thing has: list, create, edit and delete."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from playdeck.formats.listing import first_few
from webapp.core.named.models import NamedThing
from webapp.core.named.store import NamedThingStore
from webapp.core.named.uses import InUse, in_words, users_of
from webapp.core.problems import Conflict, Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.bodies import read_query
from webapp.core.web.forms import Form, form_page
from webapp.core.web.paging import NameSearch, next_page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.core.web.versions import SEEN_FIELD, seen_in_form

_PER_PAGE = 200
_stores: dict[str, NamedThingStore[Any, Any]] = {}


def may_edit(thing: NamedThing) -> bool:
    return _stores[thing.__tablename__].may_edit(thing, current_actor())


def address_of_use(path: str) -> str | None:
    """A run's page, or the form of a thing that the reader may edit."""
    plural, _, name = path.partition("/")
    if plural not in _stores:
        return f"{request.script_root}/{path}"
    thing = _stores[plural].find(name)
    return url_for(f"{plural}.edit", name=name) if thing and may_edit(thing) else None


class EditForm(Protocol):
    """`form_fields.Fields` is one."""

    def fill(self, body: Mapping[str, Any], /) -> dict[str, Any]: ...

    def read(self, form: Form, /) -> dict[str, Any]: ...


def add_pages(
    pages: Blueprint,
    store: NamedThingStore[Any, Any],
    fields: EditForm,
    context: Callable[[], dict[str, Any]] = dict,
    new: Callable[[], Mapping[str, Any]] = dict,
    read: Permission = Permission.EDIT_THINGS,
    after_saving: str | None = None,
) -> None:
    """Add the endpoints `index`, `new`, `edit` and `delete`.

    They render the feature's `index.html` and `form.html`, which extend those in `core/named/`.
    `context` gives the form's template what else it needs. A new thing's form starts from what
    `new` gives, and from the query string. Saving leads to the list, or to `after_saving`.
    """
    folder = "/".join(pages.import_name.split(".")[1:-1])
    pages.add_app_template_filter(in_words, "use_in_words")
    pages.add_app_template_global(may_edit)
    pages.add_app_template_global(address_of_use)
    _stores[store.plural] = store

    def show_form(thing: NamedThing | None, initial: Mapping[str, Any]) -> ResponseReturnValue:
        def save(form: Form) -> str:
            name = thing.name if thing else form.text("name").strip()
            body = validate(store.schema, fields.read(form))
            if thing:
                saved = store.change(name, lambda _saved: body, current_actor(), seen_in_form())
            else:
                taken = f"Another {store.singular} has this name. Choose a new one."
                saved = store.create(name, body, current_actor(), Invalid("name", taken))
            form.warnings += saved.warnings
            flash(f"Saved the {store.singular} {name}.")
            return url_for(after_saving, name=name) if after_saving else url_for(".index")

        users = users_of(store.path(thing.name)) if thing else []
        more = {"store": store, "thing": thing, "used_by": users, **context()}
        return form_page(f"{folder}/form.html", save, initial, **more)

    @pages.get(f"/{store.plural}")
    @requires(read)
    def index() -> str:
        query = read_query(NameSearch).model_copy(update={"per_page": _PER_PAGE})
        things, has_more = store.page(query)
        more = next_page(after=things[-1].name) if has_more and things else None
        template = f"{folder}/index.html"
        return render_template(template, store=store, things=things, more=more, q=query.q)

    @pages.route(f"/{store.plural}/new", endpoint="new", methods=["GET", "POST"])
    @requires(store.edited_with)
    def create() -> ResponseReturnValue:
        return show_form(None, {**new(), **request.args.to_dict()})

    @pages.route(f"/{store.plural}/<name>/edit", methods=["GET", "POST"])
    @requires(store.edited_with)
    def edit(name: str) -> ResponseReturnValue:
        thing = store.get_to_edit(name, current_actor())
        return show_form(thing, {**fields.fill(thing.masked), SEEN_FIELD: thing.version})

    @pages.post(f"/{store.plural}/<name>/delete")
    @requires(store.edited_with)
    def delete(name: str) -> ResponseReturnValue:
        try:
            store.delete(name, current_actor())
        except InUse as problem:
            users = first_few(map(in_words, problem.users), 5) or "something elsewhere"
            flash(f"The {store.singular} {name} is in use by {users}.", "error")
        except Conflict as problem:
            flash(problem.detail, "error")
        else:
            flash(f"Deleted the {store.singular} {name}.")
        return redirect(url_for(".index"), 303)
