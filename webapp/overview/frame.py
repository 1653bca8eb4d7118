"""What every page's template may use: the navigation, and filters for times and data."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import yaml
from flask import Flask, current_app, g, request, url_for

from webapp import __version__
from webapp.web.forms import as_yaml

_SECTIONS = {
    "": {
        "overview.home": "Home",
        "runs.index": "Runs",
        "history.hosts": "Hosts",
        "job_templates.index": "Templates",
        "schedules.index": "Schedules",
    },
    "Resources": {
        "inventories.index": "Inventories",
        "credentials.index": "Credentials",
        "projects.index": "Projects",
        "notifications.index": "Notifications",
    },
    "Server": {
        "nodes.index": "Nodes",
        "users.index": "Users",
        "audit.index": "Audit log",
        "reference.docs": "API",
    },
}


class Link(NamedTuple):
    label: str
    address: str
    is_current: bool


def init_frame(app: Flask) -> None:
    app.jinja_env.globals.update(navigation=navigation, may_open=may_open, version=__version__)
    app.jinja_env.filters.update(duration=duration, in_utc=in_utc, yaml=readable_yaml)


def may_open(endpoint: str) -> bool:
    """Whether this page exists, and the reader's role lets them in."""
    view, actor = current_app.view_functions.get(endpoint), g.get("actor")
    return bool(view and actor and actor.can(vars(view)["permission"]))


def navigation() -> dict[str, list[Link]]:
    def link(endpoint: str, label: str) -> Link:
        address, here = url_for(endpoint), request.script_root + request.path
        return Link(label, address, here == address or here.startswith(f"{address}/"))

    sections = {
        heading: [link(*entry) for entry in entries.items() if may_open(entry[0])]
        for heading, entries in _SECTIONS.items()
    }
    return {heading: links for heading, links in sections.items() if links}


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
