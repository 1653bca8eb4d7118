from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.models import User
from webapp.accounts.pages.tokens import new_token_page, revoke_and_say, token_list
from webapp.accounts.passwords import issue_setup_link
from webapp.accounts.users import UserIn, add_user, delete_user, get_user, list_users, save_user
from webapp.core.problems import Conflict, Problem
from webapp.core.reading.fields import validate
from webapp.core.web.bodies import read_query
from webapp.core.web.forms import Form, form_page
from webapp.core.web.paging import AfterName, page_of
from webapp.core.web.permissions import Permission, Role, current_actor, requires

pages = Blueprint("users", __name__)


@pages.get("/users")
@requires(Permission.MANAGE_USERS)
def index() -> str:
    query = read_query(AfterName)
    rows = list_users(query.after, query.per_page + 1)
    page = page_of(rows, query, lambda user: user.name, lambda user: user)
    return render_template("accounts/users/index.html", page=page)


@pages.route("/users/new", methods=["GET", "POST"])
@requires(Permission.MANAGE_USERS)
def new() -> ResponseReturnValue:
    form = Form({"role": Role.VIEWER})
    if request.method == "POST":
        try:
            fields = validate(UserIn, form.filled("role"))
            return _link_page(add_user(form.text("name").strip(), fields, current_actor()))
        except Problem as problem:
            form.refuse(problem)
    status = form.problem.status if form.problem else 200
    return render_template("accounts/users/new.html", form=form), status


@pages.route("/users/<name>/edit", methods=["GET", "POST"])
@requires(Permission.MANAGE_USERS)
def edit(name: str) -> ResponseReturnValue:
    user = get_user(name, current_actor())

    def save(form: Form) -> str:
        fields = form.filled("role") | {"disabled": form.checked("disabled")}
        save_user(name, validate(UserIn, fields), current_actor())
        flash(f"Saved {name}.")
        is_locked_out = name == current_actor().name and user.role is not Role.ADMIN
        return url_for("account.index" if is_locked_out else ".index")

    stored = {"role": user.role, "disabled": user.disabled}
    return form_page("accounts/users/edit.html", save, stored, **token_list(user))


@pages.post("/users/<name>/password-link")
@requires(Permission.MANAGE_USERS)
def password_link(name: str) -> str:
    return _link_page(get_user(name, current_actor()))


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


def _link_page(user: User) -> str:
    link = issue_setup_link(user, current_actor())
    return render_template("accounts/users/link.html", user=user, link=link)
