"""A form's choice of credential. One in place, or a list, can only be kept as the API gave it."""

from typing import Any

from webapp.core.web.forms import Form
from webapp.resources.credentials.store import credentials

_KEPT = ":kept"  # No credential's name has a colon.


def credential_fields(shown: dict[str, Any]) -> dict[str, Any]:
    if isinstance(saved := shown.get("credential", ""), str):
        return {}
    return {"credential": _KEPT, "kept_credential": saved}


def credential_options(form: Form) -> dict[str, str]:
    kept = {_KEPT: "As it was given through the API"} if form.initial.get("kept_credential") else {}
    return kept | {name: name for name in credentials.names()}


def chosen_credential(form: Form) -> dict[str, Any]:
    if form.text("credential") == _KEPT:
        return {"credential": form.initial.get("kept_credential")}
    return form.filled("credential")
