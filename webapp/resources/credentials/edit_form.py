"""Between a credential and the form that edits it."""

from typing import Any

from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.forms import Form, as_yaml
from webapp.resources.credentials.models import Credential
from webapp.resources.credentials.schema import SECRET_FIELDS, SECRET_OBJECTS, Reference


def to_fields(credential: Credential) -> dict[str, Any]:
    fields = dict(credential.shown)
    references = {
        name: fields.pop(name) for name in SECRET_FIELDS if _is_reference(fields.get(name))
    }
    for group in SECRET_OBJECTS:
        named = fields.pop(group, {})
        references |= {f"{group}.{name}": v for name, v in named.items() if _is_reference(v)}
        fields[f"keep-{group}"] = [name for name, each in named.items() if not _is_reference(each)]
    rows = {f"s{index}": each for index, each in enumerate(references.items())}
    for key, (name, reference) in rows.items():
        fields |= {
            f"{key}.field": name,
            f"{key}.lookup": reference["lookup"],
            f"{key}.terms": "\n".join(reference.get("terms", [])),
            f"{key}.saved": reference,
            f"{key}.options": as_yaml(reference.get("options")),
        }
    return fields | {"store": list(rows)}


def to_body(form: Form) -> dict[str, Any]:
    body = form.filled("environment", "username", "become_method", "become_user")
    body |= form.secrets(*SECRET_FIELDS)
    body |= {group: pairs for group in SECRET_OBJECTS if (pairs := secret_pairs(form, group))}
    for key in form.chosen("store"):
        if form.filled(*(f"{key}.{part}" for part in ("field", "lookup", "terms", "options"))):
            _add_reference(body, form, key)
    # A blank field cannot tell an empty secret from none.
    return {name: "" for name in SECRET_FIELDS if form.initial.get(name) == ""} | body


def secret_pairs(form: Form, field: str) -> dict[str, str]:
    """The stored secrets that are still ticked, and the new ones from lines of NAME=secret."""
    pairs = dict.fromkeys(form.chosen(f"keep-{field}"), MASK)
    for number, line in enumerate(form.text(field).split("\n"), 1):
        name, equals, secret = line.partition("=")
        if equals:
            pairs[name.strip()] = secret
        elif line.strip():
            raise Invalid(field, f"Line {number} has no = between the name and the secret.")
    return pairs


def _add_reference(body: dict[str, Any], form: Form, key: str) -> None:
    """It takes the place of a stored secret, but not of one that was typed."""
    field = form.text(f"{key}.field").strip()
    group, _, name = field.partition(".")
    if field in SECRET_FIELDS:
        holder, name = body, field
    elif group in SECRET_OBJECTS and name:
        holder = body.setdefault(group, {})
    else:
        choices = ", ".join([*SECRET_FIELDS, "env.NAME"])
        raise Invalid(f"{key}.field", f"Give one of {choices} and vault_passwords.ID.")
    if holder.get(name, MASK) != MASK:
        raise Invalid(f"{key}.field", f"{field} is given twice. Keep one of the two.")
    reference = {
        "lookup": form.text(f"{key}.lookup").strip() or None,
        "terms": [line.strip() for line in form.text(f"{key}.terms").split("\n") if line.strip()],
        "options": form.data(f"{key}.options"),
    }
    saved = form.initial.get(f"{key}.saved")
    if isinstance(saved, dict) and form.is_untouched(f"{key}.terms"):
        reference["terms"] = saved.get("terms")
    holder[name] = validate(Reference, reference, key).as_given()


def _is_reference(secret: Any) -> bool:
    return isinstance(secret, dict)
