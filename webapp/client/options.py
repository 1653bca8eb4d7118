"""The options of every command that talks to a server."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import option

from webapp.client.connection import Server


def with_server(command: Callable[..., None]) -> Callable[..., None]:
    @option("--url", envvar="PLAYDECK_URL", help="The server. By default, PLAYDECK_URL.")
    @option(
        "--token-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file with the token. By default, the token is PLAYDECK_TOKEN.",
    )
    @option(
        "--reconnect",
        type=click.FloatRange(0),
        default=300,
        metavar="SECONDS",
        help="How long to keep trying when the connection drops. By default, 300.",
    )
    @functools.wraps(command)
    def connect(url: str | None, token_file: Path | None, reconnect: float, **rest: Any) -> None:
        command(Server(url, token_file, reconnect), **rest)

    return connect
