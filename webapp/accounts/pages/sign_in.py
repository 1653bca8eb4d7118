import re

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.passwords import set_password, user_of_setup_link
from webapp.accounts.provider import CALLBACK_PATH, to_provider, verified_claims
from webapp.accounts.sessions import sign_in, sign_out, start_session
from webapp.accounts.sso import sign_in_with
from webapp.core.problems import Invalid, Problem
from webapp.core.web.permissions import Actor, Permission, current_actor, requires

pages = Blueprint("accounts", __name__)

# Browsers read `//host`, `/\host` and the same with a tab between as another site.
_ON_THIS_SITE = re.compile(r"/(?![/\\])[^\x00-\x20\\]*")
_LONGEST_NEXT = 1000  # The address is kept in the cookie, which is small.


@pages.route("/login", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("accounts/login.html")
    try:
        sign_in(request.form.get("username", "").strip(), request.form.get("password", ""))
    except Problem as problem:
        headers = {"Retry-After": str(problem.retry_after)} if problem.retry_after else {}
        return render_template("accounts/login.html", error=problem.detail), problem.status, headers
    return redirect(_on_this_site(request.values.get("next", "")), 303)


@pages.get("/login/oidc")
@requires(Permission.PUBLIC)
def sso() -> ResponseReturnValue:
    session["next"] = request.args.get("next", "")[:_LONGEST_NEXT]
    try:
        return to_provider()
    except Problem as problem:
        return _back_to_login(problem)


@pages.get(CALLBACK_PATH)
@requires(Permission.PUBLIC)
def sso_callback() -> ResponseReturnValue:
    wanted = session.get("next", "")
    try:
        sign_in_with(verified_claims())
    except Problem as problem:
        return _back_to_login(problem)
    return redirect(_on_this_site(wanted), 303)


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


def _back_to_login(problem: Problem) -> ResponseReturnValue:
    flash(problem.detail, "error")
    return redirect(url_for(".login", next=session.pop("next", None) or None), 303)


def _on_this_site(wanted: str) -> str:
    return wanted if _ON_THIS_SITE.fullmatch(wanted) else f"{request.script_root}/"
