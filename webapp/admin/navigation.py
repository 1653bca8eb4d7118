"""The navigation on every page, which offers only what the reader may open."""

from typing import NamedTuple

from flask import Flask, current_app, g, request, url_for

from webapp import __version__

_SECTIONS = {
    "": {
        "home.index": "Home",
        "history.runs": "Runs",
        "history.hosts": "Hosts",
        "history.changes": "Changes",
        "templates.index": "Templates",
    },
    "Set-up": {
        "schedules.index": "Schedules",
        "environments.index": "Environments",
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


def init_navigation(app: Flask) -> None:
    app.jinja_env.globals.update(navigation=navigation, may_open=may_open, version=__version__)


def may_open(endpoint: str) -> bool:
    """Whether this page exists, and the reader's role lets them in."""
    view, actor = current_app.view_functions.get(endpoint), g.get("actor")
    return bool(view and actor and actor.can_somewhere(vars(view)["permission"]))


def _is_offered(endpoint: str) -> bool:
    if not may_open(endpoint):
        return False
    return endpoint != "environments.index" or bool(g.actor.standings or g.actor.is_everywhere)


def navigation() -> dict[str, list[Link]]:
    def link(endpoint: str, label: str) -> Link:
        address, here = url_for(endpoint), request.script_root + request.path
        return Link(label, address, here == address or here.startswith(f"{address}/"))

    sections = {
        heading: [link(*entry) for entry in entries.items() if _is_offered(entry[0])]
        for heading, entries in _SECTIONS.items()
    }
    return {heading: links for heading, links in sections.items() if links}
