from flask import Blueprint, Response, flash, redirect, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.models import User
from webapp.accounts.pages.tokens import new_token_page, revoke_and_say, token_list
from webapp.accounts.passwords import PasswordChange, change_own_password
from webapp.accounts.sessions import start_session
from webapp.accounts.users import get_user
from webapp.core.reading.fields import validate
from webapp.core.web.forms import Form, form_page
from webapp.core.web.permissions import Permission, current_actor, requires

pages = Blueprint("account", __name__)


@pages.route("/account", methods=["GET", "POST"])
@requires(Permission.MANAGE_OWN_ACCOUNT)
def index() -> ResponseReturnValue:
    user = _me()

    def change_password(form: Form) -> str:
        typed = {name: form.values.get(name) for name in PasswordChange.model_fields}
        change_own_password(user, validate(PasswordChange, typed), current_actor())
        start_session(user)
        flash("Changed your password, and signed you out everywhere else.")
        return url_for(".index")

    return form_page("accounts/account/index.html", change_password, **token_list(user))


@pages.route("/account/tokens/new", methods=["GET", "POST"])
@requires(Permission.MANAGE_OWN_ACCOUNT)
def new_token() -> Response:
    return new_token_page(_me(), back=url_for(".index"))


@pages.post("/account/tokens/<int:token_id>/revoke")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def revoke(token_id: int) -> ResponseReturnValue:
    revoke_and_say(_me(), token_id)
    return redirect(url_for(".index"), 303)


def _me() -> User:
    return get_user(current_actor().name, current_actor())
