"""How pages show times, data and messages."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Flask
from markupsafe import Markup

from playdeck.formats.yaml_text import as_tidy_yaml
from webapp.core.storage.off_loop import grows_with_input
from webapp.core.web.form_fields import readers_zone

_MOST_VALUES, _LONGEST_TEXT = 5000, 100_000
_ADVICE_FOR_CURL = re.compile(r" With curl, .*?\.(?= |$)")


def init_filters(app: Flask) -> None:
    app.jinja_env.filters.update(duration=duration, in_utc=in_utc, yaml=readable_yaml)
    app.jinja_env.filters.update(with_code=with_code)
    app.jinja_env.globals.update(readers_zone=readers_zone)


def duration(length: timedelta | float) -> str:
    seconds = max(0, length.total_seconds() if isinstance(length, timedelta) else length)
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    return f"{minutes // 60} h {minutes % 60} min"


@grows_with_input
def readable_yaml(value: Any) -> str:
    """Of a large value, only as much as a person could read."""
    left = _MOST_VALUES

    def start_of(each: Any) -> Any:
        nonlocal left
        if isinstance(each, str):
            left -= len(each) * _MOST_VALUES // _LONGEST_TEXT
            each = each[:_LONGEST_TEXT]
        left -= 1
        if isinstance(each, dict):
            return {key: start_of(part) for key, part in each.items() if left >= 0}
        return [start_of(part) for part in each if left >= 0] if isinstance(each, list) else each

    text = "" if value in (None, {}, []) else as_tidy_yaml(start_of(value)).removesuffix("...\n")
    return text + ("… This is cut short here. The API has all of it." if left < 0 else "")


def in_utc(moment: datetime | str) -> datetime:
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)


def with_code(message: str) -> Markup:
    """With what it has in backticks set as code."""
    parts = re.split(r"`([^`\n]+)`", _ADVICE_FOR_CURL.sub("", message))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(each) if n % 2 else each for n, each in enumerate(parts))
