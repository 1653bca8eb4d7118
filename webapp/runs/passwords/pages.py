from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.passwords.lending import password_in
from webapp.runs.passwords.store import (
    PasswordIn,
    list_passwords,
    read_password,
    remove_password,
    replace_password,
)

pages = Blueprint("passwords", __name__)


def _chosen() -> tuple[str | None, str]:
    return request.form.get("environment") or None, request.form.get("path", "")


@pages.route("/projects/<name>/passwords", methods=["GET", "POST"])
@requires(Permission.EDIT_THINGS)
def index(name: str) -> str:
    """A POST also shows one of them, so that no link or history can."""
    shown = read_password(name, *_chosen(), current_actor()) if request.method == "POST" else None
    return render_template(
        "runs/passwords.html",
        project=name,
        passwords=list_passwords(name, current_actor()),
        shown={shown.id: password_in(shown.content)} if shown else {},
    )


@pages.post("/projects/<name>/passwords/replace")
@requires(Permission.EDIT_THINGS)
def replace(name: str) -> ResponseReturnValue:
    try:
        given = validate(PasswordIn, {"password": request.form.get("password", "")})
        kept = replace_password(name, *_chosen(), given.password, current_actor())
    except Invalid as problem:
        flash(f"Nothing was changed. {problem.errors[0].message}", "error")
    else:
        flash(f"Replaced {kept.path}. The hosts get it with the next run.")
    return redirect(url_for(".index", name=name), 303)


@pages.post("/projects/<name>/passwords/remove")
@requires(Permission.EDIT_THINGS)
def remove(name: str) -> ResponseReturnValue:
    remove_password(name, *_chosen(), current_actor())
    flash(f"Removed {_chosen()[1]}. The next run makes a new one.")
    return redirect(url_for(".index", name=name), 303)
