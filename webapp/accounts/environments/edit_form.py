"""Between an environment and the form that edits it."""

from typing import Any

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import LONGEST_TIMEOUT
from webapp.common.time_in_words import UNITS
from webapp.core.problems import Invalid
from webapp.core.web.forms import Form
from webapp.core.web.moments import moment_fields, read_future_moment
from webapp.core.web.permissions import Role

DEFAULTS = {"approval_timeout": 1, "unit": "days"}


def _in_largest_unit(seconds: int) -> tuple[int, str]:
    return next((seconds // size, unit) for unit, size in UNITS.items() if seconds % size == 0)


def to_fields(environment: Environment) -> dict[str, Any]:
    shown, freeze = environment.shown, environment.shown["frozen"] or {}
    count, unit = _in_largest_unit(shown["approval_timeout"])
    return {
        **{
            f"{role}s": "\n".join(who for who, own in shown["members"].items() if own == role)
            for role in Role
        },
        "approvers": "\n".join(shown["approvers"]),
        "approval_timeout": count,
        "unit": unit,
        "dry_run_first": shown["dry_run_first"],
        "is_frozen": bool(freeze),
        "frozen.reason": freeze.get("reason"),
        **moment_fields("frozen.until", freeze.get("until")),
    }


def to_body(form: Form) -> dict[str, Any]:
    body = {
        # The roles rise, so whoever is listed twice has the higher one.
        "members": {who: role.value for role in Role for who in _names(form, f"{role}s")},
        "approvers": _names(form, "approvers"),
        "approval_timeout": _timeout(form),
        "dry_run_first": form.checked("dry_run_first"),
    }
    if not form.checked("is_frozen"):
        return body
    reason = form.filled("frozen.reason").get("frozen.reason", "")
    return body | {"frozen": {"reason": reason, "until": read_future_moment(form, "frozen.until")}}


def _names(form: Form, field: str) -> list[str]:
    return form.lines(field).get(field, [])


def _timeout(form: Form) -> int:
    try:
        seconds = int(form.text("approval_timeout")) * UNITS[form.text("unit")]
    except (ValueError, KeyError):
        seconds = 0
    if not 0 < seconds <= LONGEST_TIMEOUT:
        raise Invalid("approval_timeout", "Give a whole number above 0, and at most a year.")
    return seconds
