"""The part for tokens that a user's own page and an admin's page of a user share."""

from datetime import timedelta
from typing import Any

from flask import Response, flash, render_template, request

from webapp.accounts.models import User
from webapp.accounts.tokens import TokenIn, create_token, highest_role, list_tokens, revoke_token
from webapp.core.problems import Invalid, Problem
from webapp.core.reading.fields import validate
from webapp.core.storage.database import now
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Role, current_actor

_LIFETIMES = {"7": "In a week", "30": "In 30 days", "90": "In 90 days", "365": "In a year"}


def token_list(user: User) -> dict[str, Any]:
    """What `account/_tokens.html` needs."""
    return {"user": user, "tokens": list_tokens(user), "now": now()}


def new_token_page(user: User, back: str) -> Response:
    """The token is in the answer to the POST, since a redirect would have to store it."""
    form, secret = Form({"days": "90"}), None
    form.is_sent_by_script = True
    if request.method == "POST":
        try:
            wanted = _wanted(form)
            _check_name_is_free(user, wanted.name)
            _, secret, warnings = create_token(user, wanted, current_actor())
            for warning in warnings:
                flash(warning, "warning")
        except Problem as problem:
            form.refuse(problem)
    highest = highest_role(user)
    roles = [role for role in Role if role.rank < highest.rank]
    if highest is not user.role:
        roles.append(highest)
    page = render_template(
        "accounts/account/new_token.html",
        form=form,
        user=user,
        back=back,
        secret=secret,
        lifetimes=_LIFETIMES,
        roles=roles,
        may_launch=highest.rank >= Role.OPERATOR.rank,
    )
    return Response(page, form.status)


def revoke_and_say(user: User, token_id: int) -> None:
    revoke_token(user, token_id, current_actor())
    flash("Revoked the token.")


def _check_name_is_free(user: User, name: str) -> None:
    """Reloading the page that shows a token sends its form again."""
    if any(token.name == name for token in list_tokens(user)):
        raise Invalid("name", "A token has this name already. Revoke it, or choose another name.")


def _wanted(form: Form) -> TokenIn:
    fields = form.filled("name", "role") | {"templates": form.chosen("templates") or None}
    if days := form.text("days"):
        if days not in _LIFETIMES:
            raise Invalid("days", "Choose one of the listed times.")
        fields["expires_at"] = now() + timedelta(days=int(days))
    return validate(TokenIn, fields)
