"""Between a schedule's form and what it sets of its template's `ask`. A blank sets nothing."""

import json
from typing import Any

from webapp.automation.schedules.schema import launch_fields
from webapp.core.reading.fields import words
from webapp.core.web.forms import Form

_SWITCHES = {"check", "diff"}


def asked_fields(shown: dict[str, Any]) -> dict[str, Any]:
    given = launch_fields(shown)
    fields = {
        _field_for(name): json.dumps(value) if isinstance(value, int) else ",".join(words(value))
        for name, value in given.items()
    }
    return fields | {"given_fields": given}


def read_asked(form: Form, ask: list[str]) -> dict[str, Any]:
    given = form.initial.get("given_fields")
    body = {}
    for name in ask:
        field = _field_for(name)
        if isinstance(given, dict) and name in given and form.is_untouched(field):
            body[field] = given[name]
        elif text := form.text(field).strip():
            body[field] = form.checked(field) if name in _SWITCHES else text
    return body


def _field_for(asked: str) -> str:
    return "run_name" if asked == "name" else asked
