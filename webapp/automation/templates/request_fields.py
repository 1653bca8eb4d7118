"""A run request's fields, in the forms for a new run and for a template.

What has no field of its own is shown as YAML, in the field `more`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from webapp.core.problems import Invalid
from webapp.core.reading import shapes
from webapp.core.web.form_fields import Codec, Fields, TextOrJson, Values
from webapp.core.web.forms import Form, as_yaml
from webapp.resources.projects.folders import DEFAULT
from webapp.runs.request import RunRequest

_ONLY_AS_TEXT = ("inventory", "credential", "vars_text")
_OWN = {
    "args": TextOrJson("{"),
    "serial": TextOrJson("["),
    "inventory": Codec(),
    "credential": Codec(),
    "tree": Codec(),
}
_FIELDS = Fields(RunRequest, shapes.fields_of(RunRequest).keys() - _OWN.keys(), **_OWN)


@dataclass(frozen=True)
class RequestFields:
    by_what: Mapping[str, Sequence[str]]
    """For each choice of what to run, the fields that only it shows."""
    common: Sequence[str]
    prefix: str = ""

    def fill(self, request: Values) -> Values:
        what = next(name for name in self.by_what if name in request)
        placed = {
            name: request[name]
            for name in self._names(what)
            if name in request and (name not in _ONLY_AS_TEXT or isinstance(request[name], str))
        }
        rest = {name: value for name, value in request.items() if name not in placed}
        project = {f"{self.prefix}project": DEFAULT} if what == "playbook" else {}
        return project | _FIELDS.fill(placed, self.prefix) | {"what": what, "more": as_yaml(rest)}

    def read(self, form: Form) -> Values:
        if (what := form.text("what")) not in self.by_what:
            raise Invalid("what", "Choose what to run.")
        given = _FIELDS.read(form, self.prefix, only=self._names(what))
        if form.is_untouched("what", f"{self.prefix}project") and "project" not in (
            form.saved(self.prefix) or given
        ):
            given.pop("project", None)  # It was only shown as the default.
        for name in given.keys() & {"tasks", "plays", "vars_text"}:
            if not form.is_untouched(self.prefix + name):
                form.check_yaml(self.prefix + name)
        if not isinstance(rest := form.data("more") or {}, dict):
            raise Invalid("more", "Give each on its own line, as `name: value`.")
        for name in rest.keys() & given.keys():
            raise Invalid("more", f"{name} is set above too. Keep one of the two.")
        return {name: given[name] for name in self._names(what) if name in given} | rest

    def require_what(self, form: Form, given: Values) -> None:
        if (what := form.text("what")) not in given:
            raise Invalid(self.prefix + what, "Say what to run.")

    def _names(self, what: str) -> tuple[str, ...]:
        return (*self.by_what[what], *self.common)
