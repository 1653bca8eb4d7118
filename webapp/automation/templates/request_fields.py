"""Between a run request and a form's fields, for a new run and for a template alike.

A field that is not edited gives back exactly what it was filled from. What has no field of its
own is shown as YAML, in the field `more`.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from webapp.core.problems import Invalid
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import words
from webapp.core.storage.off_loop import grows_with_input
from webapp.core.web.forms import Form, as_yaml
from webapp.resources.projects.folders import DEFAULT

_SWITCHES = (
    *("check", "diff", "become", "exclusive", "force_handlers", "flush_cache"),
    *("gather_facts", "literal_args"),
)
_WORDS = ("hosts", "limit", "tags", "skip_tags")
_PATHS = ("inventory_paths", "vars_files", "keep_files")
_VARIABLES = ("extra_vars", "secret_vars")
_FILES = ("tasks", "plays", "vars_text")
_ONLY_AS_TEXT = ("inventory", "credential", "vars_text")
_JSON_STARTS_WITH = {"args": "{", "serial": "["}


@dataclass(frozen=True)
class RequestFields:
    by_what: Mapping[str, Sequence[str]]
    """For each choice of what to run, the fields that only it shows."""
    common: Sequence[str]
    prefix: str = ""

    def fill(self, request: dict[str, Any]) -> dict[str, Any]:
        what = next(name for name in self.by_what if name in request)
        placed = {
            name: request[name]
            for name in self._names(what)
            if name in request and (name not in _ONLY_AS_TEXT or isinstance(request[name], str))
        }
        rest = {name: value for name, value in request.items() if name not in placed}
        shown = ({"project": DEFAULT} if what == "playbook" else {}) | placed
        fields = {self.prefix + name: _as_field(name, value) for name, value in shown.items()}
        return fields | {"what": what, "more": as_yaml(rest), "filled_from": (placed, rest)}

    def read(self, form: Form) -> dict[str, Any]:
        what = form.text("what")
        if what not in self.by_what:
            raise Invalid("what", "Choose what to run.")
        filled_from = form.initial.get("filled_from")
        # A query string can fill in any field, but only with text.
        placed, rest = filled_from if isinstance(filled_from, tuple) else ({}, None)
        is_same_kind = rest is not None and form.is_untouched("what")
        given = {}
        for name in self._names(what):
            field = self.prefix + name
            if form.is_untouched(field) and (name in placed or is_same_kind):
                given[name] = placed.get(name)
            else:
                given[name] = _typed(form, field, name, isinstance(placed.get(name), list))
        given = {name: value for name, value in given.items() if value is not None}
        if rest is None or not form.is_untouched("more"):
            rest = _mapping(form, "more")
        for name in rest.keys() & given.keys():
            raise Invalid("more", f"{name} is set above too. Keep one of the two.")
        return {**given, **rest}

    def require_what(self, form: Form, given: dict[str, Any]) -> None:
        if (what := form.text("what")) not in given:
            raise Invalid(self.prefix + what, "Say what to run.")

    def _names(self, what: str) -> tuple[str, ...]:
        return (*self.by_what[what], *self.common)


def _as_field(name: str, value: Any) -> Any:
    if name in _WORDS:
        return ",".join(words(value))
    if name in _PATHS:
        return "\n".join(words(value))
    if isinstance(value, dict | list):
        is_json = name in _JSON_STARTS_WITH
        return json.dumps(value, ensure_ascii=False) if is_json else as_yaml(value)
    if name == "verbosity":
        return value or ""
    return str(value).removesuffix(".0") if isinstance(value, float) else value


def _typed(form: Form, field: str, name: str, was_list: bool) -> Any:
    if name in _SWITCHES:
        return form.checked(field) or None
    if name in _PATHS:
        return form.lines(field).get(field)
    if name in _VARIABLES:
        return _mapping(form, field) or None
    if not (text := form.text(field)).strip():
        return None
    if name in _FILES:
        if was_list:  # It stays one, so that a masked password finds its stored value.
            return _only_json(form.data(field), field)
        form.check_yaml(field)
        return text
    if text.lstrip()[0] == _JSON_STARTS_WITH.get(name):
        with suppress(ValueError):
            return parse_json(text)
    return text.strip()


def _mapping(form: Form, field: str) -> dict[str, Any]:
    found = _only_json(form.data(field), field)
    if not isinstance(found, dict | None):
        raise Invalid(field, "Give each on its own line, as `name: value`.")
    return found or {}


@grows_with_input
def _only_json(values: Any, field: str) -> Any:
    """YAML also has values such as `.nan`, which a request cannot hold."""
    try:
        return parse_json(json.dumps(values))
    except ValueError as error:
        raise Invalid(field, f"Only plain values can be given here: {error}.") from None
