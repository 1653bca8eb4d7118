from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.environments.store import environments
from webapp.common.generated_passwords import password_in
from webapp.core.problems import Conflict, Invalid, NotFound
from webapp.core.reading.fields import validate
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.passwords.store import (
    PasswordIn,
    list_passwords,
    read_password,
    remove_password,
    replace_password,
)

pages = Blueprint("passwords", __name__)


def _chosen() -> tuple[str | None, str]:
    return request.form.get("environment") or None, request.form.get("path", "").strip()


@contextmanager
def _flashing_refusals() -> Iterator[None]:
    try:
        yield
    except (Conflict, Invalid, NotFound) as problem:
        cause = problem.errors[0].message if isinstance(problem, Invalid) else problem.detail
        flash(f"Nothing was changed. {cause}", "error")


@pages.route("/projects/<name>/passwords", methods=["GET", "POST"])
@requires(Permission.EDIT_THINGS)
def index(name: str) -> str:
    """A POST also shows one of them, so that no link or history can."""
    shown = {}
    if request.method == "POST":
        with _flashing_refusals():
            kept = read_password(name, *_chosen(), current_actor())
            shown[kept.id] = password_in(kept.content)
    return render_template(
        "runs/passwords.html",
        project=name,
        passwords=list_passwords(name, current_actor()),
        shown=shown,
        places=[
            each
            for each in ("", *environments.names())
            if current_actor().can(Permission.EDIT_THINGS, each)
        ],
    )


@pages.post("/projects/<name>/passwords/replace")
@requires(Permission.EDIT_THINGS)
def replace(name: str) -> ResponseReturnValue:
    with _flashing_refusals():
        given = validate(PasswordIn, {"password": request.form.get("password", "")})
        listed = [(each.scope or None, each.path) for each in list_passwords(name, current_actor())]
        if request.form.get("is_new") and _chosen() in listed:
            raise Conflict("There is one of that name already. Replace it in the list.")
        kept = replace_password(name, *_chosen(), given.password, current_actor())
        flash(f"Saved {kept.path}. The hosts get it with the next run.")
    return redirect(url_for(".index", name=name), 303)


@pages.post("/projects/<name>/passwords/remove")
@requires(Permission.EDIT_THINGS)
def remove(name: str) -> ResponseReturnValue:
    with _flashing_refusals():
        remove_password(name, *_chosen(), current_actor())
        flash(f"Removed {_chosen()[1]}. The next run makes a new one.")
    return redirect(url_for(".index", name=name), 303)
