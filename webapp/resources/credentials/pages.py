from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from webapp.common.masking import MASK
from webapp.core.named.page_routes import add_pages
from webapp.core.problems import Invalid
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.known_hosts import forget_host, list_host_keys
from webapp.resources.credentials.store import credentials

pages = Blueprint("credentials", __name__)
pages.context_processor(lambda: {"host_keys": list_host_keys})

_NAMED_SECRETS = ("vault_passwords", "env")


def _to_body(form: Form) -> dict[str, Any]:
    body = form.filled("username", "become_method", "become_user")
    body |= form.secrets("password", "ssh_key", "passphrase", "become_password")
    return body | {field: pairs for field in _NAMED_SECRETS if (pairs := _pairs(form, field))}


def _pairs(form: Form, field: str) -> dict[str, str]:
    """The stored secrets that are still ticked, and the new ones from lines of NAME=secret."""
    pairs = dict.fromkeys(form.chosen(f"keep-{field}"), MASK)
    for number, line in enumerate(form.text(field).split("\n"), 1):
        name, equals, secret = line.partition("=")
        if equals:
            pairs[name.strip()] = secret
        elif line.strip():
            raise Invalid(field, f"Line {number} has no = between the name and the secret.")
    return pairs


def _to_fields(thing: Any) -> dict[str, Any]:
    fields = dict(thing.shown)
    return {f"keep-{field}": list(fields.pop(field, {})) for field in _NAMED_SECRETS} | fields


add_pages(pages, credentials, _to_body, _to_fields)


@pages.post("/known-hosts/forget")
@requires(Permission.FORGET_HOST_KEYS)
def forget() -> ResponseReturnValue:
    address = request.form.get("host", "")
    forget_host(address, current_actor())
    flash(f"Forgot the key of {address}. The next run accepts its new one.")
    return redirect(url_for(".index"), 303)
