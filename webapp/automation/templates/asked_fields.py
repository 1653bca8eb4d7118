"""Between a form and what a schedule or a step sets of a template's `ask`. A blank sets nothing."""

import json
from typing import Any

from webapp.core.reading.fields import words
from webapp.core.web.forms import Form

_SWITCHES = {"check", "diff"}


def asked_fields(given: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    fields = {
        prefix + _field_for(name): json.dumps(value)
        if isinstance(value, int)
        else ",".join(words(value))
        for name, value in given.items()
    }
    return fields | {f"{prefix}given_fields": given}


def read_asked(form: Form, ask: list[str], prefix: str = "") -> dict[str, Any]:
    given = form.initial.get(f"{prefix}given_fields")
    body = {}
    for name in ask:
        field = prefix + _field_for(name)
        if isinstance(given, dict) and name in given and form.is_untouched(field):
            body[_field_for(name)] = given[name]
        elif text := form.text(field).strip():
            body[_field_for(name)] = form.checked(field) if name in _SWITCHES else text
    return body


def _field_for(asked: str) -> str:
    return "run_name" if asked == "name" else asked
