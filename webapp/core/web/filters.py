"""How pages show times and data."""

from datetime import UTC, datetime, timedelta
from typing import Any

import yaml
from flask import Flask

from webapp.core.web.forms import as_yaml
from webapp.core.web.moments import readers_zone
from webapp.core.web.wording import with_code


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


class _WithBlocks(yaml.SafeDumper):
    """Not for a form, where trimming the field would take a last block's final line break."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def readable_yaml(value: Any) -> str:
    return as_yaml(value, _WithBlocks)


def in_utc(moment: datetime | str) -> datetime:
    return (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)
