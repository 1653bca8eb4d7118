from cryptography.fernet import InvalidToken
from flask import Blueprint, Response, flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.models import User
from webapp.accounts.pages.tokens import new_token_page, revoke_and_say, token_list
from webapp.accounts.passwords import issue_setup_link, user_of_setup_link
from webapp.accounts.users import UserIn, add_user, delete_user, get_user, list_users, save_user
from webapp.core.problems import Conflict, NotFound
from webapp.core.reading.fields import validate
from webapp.core.storage.encryption import seal, unseal
from webapp.core.web.bodies import read_query
from webapp.core.web.form_fields import NAMES, Fields
from webapp.core.web.forms import Form, form_page
from webapp.core.web.paging import NameSearch, page_of
from webapp.core.web.permissions import Actor, Permission, Role, current_actor, requires
from webapp.core.web.versions import SEEN_FIELD, seen_in_form

_COOKIE_KEY = "password_link"
_GROUPS = Fields(UserIn, groups=NAMES)

pages = Blueprint("users", __name__)


@pages.get("/users")
@requires(Permission.MANAGE_USERS)
def index() -> str:
    query = read_query(NameSearch)
    rows = list_users(query)
    page = page_of(rows, query, lambda user: user.name, lambda user: user)
    return render_template("accounts/users/index.html", page=page, q=query.q)


@pages.route("/users/new", methods=["GET", "POST"])
@requires(Permission.MANAGE_USERS)
def new() -> ResponseReturnValue:
    def create(form: Form) -> str:
        fields = validate(UserIn, form.filled("role") | _GROUPS.read(form))
        user, _, warnings = add_user(form.text("name").strip(), fields, current_actor())
        form.warnings += warnings
        _issue_and_keep(user, current_actor())
        return url_for(".show_link", name=user.name)

    return form_page("accounts/users/new.html", create, {"role": Role.VIEWER})


@pages.route("/users/<name>/edit", methods=["GET", "POST"])
@requires(Permission.MANAGE_USERS)
def edit(name: str) -> ResponseReturnValue:
    user = get_user(name, current_actor())

    def save(form: Form) -> str:
        fields = form.filled("role") | {"disabled": form.checked("disabled")}
        fields |= {"groups": []} | _GROUPS.read(form)
        saved = save_user(name, validate(UserIn, fields), current_actor(), seen_in_form())
        form.warnings += saved.warnings
        flash(f"Saved {name}.")
        is_locked_out = name == current_actor().name and user.role is not Role.ADMIN
        return url_for("account.index" if is_locked_out else ".index")

    stored = {"role": user.role, "disabled": user.disabled, SEEN_FIELD: user.version}
    stored |= _GROUPS.fill({"groups": user.groups})
    return form_page("accounts/users/edit.html", save, stored, **token_list(user))


@pages.post("/users/<name>/password-link")
@requires(Permission.MANAGE_USERS)
def password_link(name: str) -> ResponseReturnValue:
    _issue_and_keep(get_user(name, current_actor()), current_actor())
    return redirect(url_for(".show_link", name=name), 303)


@pages.get("/users/<name>/password-link")
@requires(Permission.MANAGE_USERS)
def show_link(name: str) -> str:
    user = get_user(name, current_actor())
    return render_template("accounts/users/link.html", user=user, link=_kept_link(user))


@pages.post("/users/<name>/delete")
@requires(Permission.MANAGE_USERS)
def delete(name: str) -> ResponseReturnValue:
    try:
        delete_user(get_user(name, current_actor()), current_actor())
        flash(f"Deleted {name}. Their runs stay in the history.")
    except Conflict as problem:
        flash(problem.detail, "error")
    return redirect(url_for(".index"), 303)


@pages.route("/users/<name>/tokens/new", methods=["GET", "POST"])
@requires(Permission.MANAGE_USERS)
def new_token(name: str) -> Response:
    return new_token_page(get_user(name, current_actor()), back=url_for(".edit", name=name))


@pages.post("/users/<name>/tokens/<int:token_id>/revoke")
@requires(Permission.MANAGE_USERS)
def revoke(name: str, token_id: int) -> ResponseReturnValue:
    revoke_and_say(get_user(name, current_actor()), token_id)
    return redirect(url_for(".edit", name=name), 303)


def _issue_and_keep(user: User, by: Actor) -> None:
    session[_COOKIE_KEY] = seal(issue_setup_link(user, by))


def _kept_link(user: User) -> str | None:
    """None unless it is this user's, and still works."""
    try:
        link: str = unseal(session[_COOKIE_KEY])
        return link if user_of_setup_link(link.rpartition("=")[2]).id == user.id else None
    except (KeyError, InvalidToken, NotFound):
        return None
