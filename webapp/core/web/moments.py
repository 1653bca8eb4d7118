"""A form's field for a date and time, which is typed in the reader's zone: `ui.moment`."""

from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from flask import request

from webapp.core.problems import Invalid
from webapp.core.storage.database import now
from webapp.core.web.forms import Form


def readers_zone() -> tzinfo:
    return _zone_named(request.cookies.get("playdeck_zone", ""))


def moment_fields(name: str, moment: str | None) -> dict[str, Any]:
    if moment is None:
        return {}
    exact = datetime.fromisoformat(moment)
    try:
        local = exact.astimezone(readers_zone())
    except OverflowError:  # Within hours of the calendar's end.
        local = exact
    return {name: local.replace(tzinfo=None).isoformat(timespec="minutes"), f"exact-{name}": exact}


def read_future_moment(form: Form, name: str) -> str | None:
    """In RFC 3339. A field that was not edited gives back its time to the microsecond."""
    if not (text := form.text(name).strip()):
        return None
    exact = form.initial.get(f"exact-{name}")
    if isinstance(exact, datetime) and form.is_untouched(name):
        return exact.isoformat()
    try:
        typed = datetime.fromisoformat(text)
        zone = typed.tzinfo or _zone_named(form.text(f"zone-{name}"))
        moment = typed.replace(tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid(name, "Give a date and a time, such as 2030-01-31 22:00.") from None
    if moment <= now():
        raise Invalid(name, "This time has passed. Give a later one, or none.")
    return moment.isoformat()


def _zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC
