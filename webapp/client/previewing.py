"""Asking for a preview, and showing what the server has to install for it first."""

import json
from http.client import HTTPException
from typing import Any

import click

from webapp.client.connection import Refused, Server
from webapp.client.following import printable


def preview(server: Server, body: Any) -> Any:
    with server.open("/runs/preview/progress", body) as response:
        try:
            for news in map(json.loads, response):
                if "detail" in news:
                    raise Refused(printable(news["detail"]), news["status"])
                if "text" not in news:
                    return news
                for line in news["text"].splitlines():
                    click.echo(printable(line), err=True)
        except (OSError, HTTPException, ValueError) as error:
            raise server.lost(error) from None
    raise server.lost(ConnectionError("the answer broke off"))
