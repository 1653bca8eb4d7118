import re

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.passwords import set_password, user_of_setup_link
from webapp.accounts.sessions import sign_in, sign_out, start_session
from webapp.problems import Invalid, Problem
from webapp.web.permissions import Actor, Permission, current_actor, requires

pages = Blueprint("accounts", __name__)

# Browsers read `//host`, `/\host` and the same with a tab between as another site.
_ON_THIS_SITE = re.compile(r"/(?![/\\])[^\x00-\x20\\]*")


@pages.route("/login", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("accounts/login.html")
    try:
        sign_in(request.form.get("username", "").strip(), request.form.get("password", ""))
    except Problem as problem:
        return render_template("accounts/login.html", error=problem.detail), problem.status
    wanted = request.values.get("next", "")
    return redirect(wanted if _ON_THIS_SITE.fullmatch(wanted) else f"{request.script_root}/", 303)


@pages.post("/logout")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def logout() -> ResponseReturnValue:
    sign_out(current_actor())
    return redirect(url_for(".login"), 303)


@pages.route("/setup", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
def setup() -> ResponseReturnValue:
    user = user_of_setup_link(request.args.get("token", ""))
    if request.method != "POST":
        return render_template("accounts/setup.html", user=user)
    try:
        set_password(user, request.form.get("password", ""), Actor(user.name, user.role))
    except Invalid as problem:
        error = problem.errors[0].message
        return render_template("accounts/setup.html", user=user, error=error), problem.status
    start_session(user)
    return redirect(f"{request.script_root}/", 303)
