"""Asking for a preview, and showing what the server has to install for it first."""

import json
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import click

from playdeck.cli.following import printable
from playdeck.client import Client
from playdeck.errors import Refused


def preview(server: Client, body: Any) -> Any:
    try:
        return _with_progress(server, body)
    except Refused as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
    return server.call("/runs/preview", body)  # A 0.4 server has only this route.


def _with_progress(server: Client, body: Any) -> Any:
    with server.open("/runs/preview/progress", body) as response:
        try:
            for news in map(json.loads, response):
                if "detail" in news:
                    raise Refused(printable(news["detail"]), news["status"])
                if "text" not in news:
                    return news
                for line in news["text"].splitlines():
                    click.echo(printable(line), err=True)
        except ValueError as error:
            raise server.lost(error) from None
    raise server.lost(ConnectionError("the answer broke off"))


def task_lines(found: dict[str, Any]) -> Iterator[str]:
    """As `ansible-playbook --list-tasks` has them. A 0.4 server names no plays."""
    for number, play in enumerate(found.get("plays", []), 1):
        yield ""
        yield f"  play #{number} ({printable(play['hosts'])}): {_with_tags(play)}"
        yield "    tasks:"
        yield from (f"      {_with_tags(task)}" for task in play["tasks"])
    if "plays" not in found:
        yield from map(printable, found["tasks"])


def _with_tags(each: dict[str, Any]) -> str:
    return f"{printable(each['name'])}\tTAGS: [{printable(', '.join(each['tags']))}]"
