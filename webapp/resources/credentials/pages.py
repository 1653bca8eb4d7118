from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.environments.store import environments
from webapp.core.named.page_routes import add_pages
from webapp.core.problems import NotFound
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials import edit_form
from webapp.resources.credentials.known_hosts import forget_host, host_keys_for
from webapp.resources.credentials.store import credentials

pages = Blueprint("credentials", __name__)
pages.context_processor(
    lambda: {
        "host_keys": lambda: host_keys_for(current_actor()),
        "own_environments": environments.names,
    }
)


add_pages(pages, credentials, edit_form)


@pages.post("/known-hosts/forget")
@requires(Permission.EDIT_THINGS)
def forget() -> ResponseReturnValue:
    address = request.form.get("host", "")
    try:
        forget_host(address, request.form.get("environment") or None, current_actor())
        flash(f"Forgot the key of {address}. The next run accepts its new one.")
    except NotFound as problem:
        flash(problem.detail, "error")
    return redirect(url_for(".index"), 303)
