"""The options of every command that talks to a server."""

import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
from click import option

from playdeck.client import Client

RUN_ID = click.IntRange(1)
run_argument = click.argument("run_id", type=RUN_ID, metavar="RUN")
json_option = option("--json", "as_json", is_flag=True, help="Print each as a line of JSON.")


def moment(text: str) -> str:
    """A time in this machine's zone, or so long ago: `90m`, `24h` or `7d`."""
    if ago := re.fullmatch(r"(\d{1,5})([mhd])", text):
        unit = {"m": "minutes", "h": "hours", "d": "days"}[ago[2]]
        return (datetime.now(UTC) - timedelta(**{unit: int(ago[1])})).isoformat()
    try:
        return datetime.fromisoformat(text).astimezone().isoformat()
    except ValueError:
        raise ValueError("Give a time such as '2030-01-31 22:00', or 90m, 24h or 7d.") from None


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
        token = token_file.read_text(errors="replace") if token_file else None
        tell = functools.partial(click.echo, err=True)
        command(Client(url, token, reconnect_seconds=reconnect, on_retry=tell), **rest)

    return connect
