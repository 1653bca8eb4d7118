"""The form that edits a credential, and another form's choice of one."""

from collections.abc import Mapping
from typing import Any

from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.form_fields import Codec, Fields, Lines, NamedSecrets, Values
from webapp.core.web.forms import Form
from webapp.resources.credentials.schema import (
    SECRET_FIELDS,
    SECRET_OBJECTS,
    Reference,
    SavedCredentialIn,
)
from webapp.resources.credentials.store import credentials

_KEPT = ":kept"  # No credential's name has a colon.


class CredentialChoice(Codec):
    """One in place, or a list, can only be kept as the API gave it."""

    def fill(self, name: str, value: Any) -> Values:
        return {name: value if isinstance(value, str) else _KEPT}


def credential_options(form: Form) -> dict[str, str]:
    saved = (form.saved() or {}).get("credential", "")
    is_list = isinstance(saved, list) and all(isinstance(each, str) for each in saved)
    label = ", then ".join(saved) if is_list else "As it was given through the API"
    return ({} if isinstance(saved, str) else {_KEPT: label}) | {n: n for n in credentials.names()}


class _Files(NamedSecrets):
    """A file has many lines, so a save adds only one."""

    def typed(self, form: Form, name: str) -> dict[str, str]:
        variable, text = (
            form.text(name).strip(),
            form.upload("file_text_file") or form.text("file_text"),
        )
        if bool(variable) != bool(text):
            raise Invalid("file_text" if variable else name, "A file needs a variable and a text.")
        return {variable: text} if text else {}


_OWN = Fields(
    SavedCredentialIn,
    [
        "environment",
        "username",
        "become_method",
        "become_user",
        *SECRET_FIELDS,
        "vault_passwords",
        "env",
        "vars",
    ],
    files=_Files(),
)
_REFERENCE = Fields(Reference, ["lookup", "options"], terms=Lines())


def fill(body: Mapping[str, Any]) -> Values:
    own = {name: value for name, value in body.items() if not isinstance(value, dict)}
    references = {name: body[name] for name in SECRET_FIELDS if name in body.keys() - own.keys()}
    for group in SECRET_OBJECTS:
        named = body.get(group, {})
        own[group] = {name: each for name, each in named.items() if isinstance(each, str)}
        references |= {f"{group}.{k}": v for k, v in named.items() if k not in own[group]}
    values = _OWN.fill(own) | {"store": [f"s{index}" for index in range(len(references))]}
    for key, (name, reference) in zip(values["store"], references.items(), strict=True):
        values |= {f"{key}.field": name} | _REFERENCE.fill(reference, f"{key}.")
    return values


def read(form: Form) -> Values:
    body = _OWN.read(form)
    for key in form.chosen("store"):
        if form.filled(*(f"{key}.{part}" for part in ("field", *_REFERENCE.names))):
            _add_reference(body, form, key)
    return body


def _add_reference(body: Values, form: Form, key: str) -> None:
    """It takes the place of a stored secret, but not of one that was typed."""
    field = form.text(f"{key}.field").strip()
    group, _, name = field.partition(".")
    if field in SECRET_FIELDS:
        holder, name = body, field
    elif group in SECRET_OBJECTS and name:
        holder = body.setdefault(group, {})
    else:
        choices = ", ".join([*SECRET_FIELDS, *(f"{each}.NAME" for each in SECRET_OBJECTS)])
        raise Invalid(f"{key}.field", f"Give one of {choices}.")
    if holder.get(name, MASK) not in (MASK, ""):
        raise Invalid(f"{key}.field", f"{field} is given twice. Keep one of the two.")
    holder[name] = validate(Reference, _REFERENCE.read(form, f"{key}."), key).as_given()
