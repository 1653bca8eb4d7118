"""The form that edits an environment."""

from collections.abc import Mapping
from typing import Any

from webapp.accounts.environments.schema import LONGEST_TIMEOUT, EnvironmentIn, Freeze
from webapp.common.time_in_words import UNITS
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.form_fields import NAMES, Codec, Fields, Values
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Role


class _Members(Codec):
    def fill(self, name: str, value: Any) -> Values:
        return {f"{role}s": "\n".join(who for who in value if value[who] == role) for role in Role}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        # The roles rise, so whoever is listed twice has the higher one.
        return {who: role for role in Role for who in NAMES.read(form, f"{role}s", None) or []}

    def is_unchanged(self, form: Form, name: str, saved: Any) -> bool:
        return super().is_unchanged(form, name, saved or {})


class _Timeout(Codec):
    def fill(self, name: str, value: Any) -> Values:
        unit = next(unit for unit, size in UNITS.items() if value % size == 0)
        return {name: value // UNITS[unit], "unit": unit}

    def read(self, form: Form, name: str, saved: Any) -> Any:
        count = form.text(name).strip()[:20]
        seconds = int(count) * UNITS.get(form.text("unit"), 0) if count.isdecimal() else 0
        if not 0 < seconds <= LONGEST_TIMEOUT:
            raise Invalid(name, "Give a whole number above 0, and at most a year.")
        return seconds


_OWN = Fields(
    EnvironmentIn, ["approvers", "dry_run_first"], members=_Members(), approval_timeout=_Timeout()
)
_FREEZE = Fields(Freeze, ["reason", "until"])


def fill(body: Mapping[str, Any]) -> Values:
    """A freeze that is over is left out, or a new one would have its end."""
    freeze = validate(EnvironmentIn, body).freeze and body["frozen"]
    return _OWN.fill(body) | _FREEZE.fill(freeze or {}, "frozen.") | {"is_frozen": bool(freeze)}


def read(form: Form) -> Values:
    if form.checked("is_frozen"):
        return _OWN.read(form) | {"frozen": _FREEZE.read(form, "frozen.")}
    # One that is over was not shown, so nobody has asked to remove it.
    over = None if form.initial.get("is_frozen") else (form.saved() or {}).get("frozen")
    return _OWN.read(form) | {"frozen": over}
