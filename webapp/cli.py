"""The `playdeck` command."""

import os
import sys
from functools import cache
from pathlib import Path

import click

from playdeck.cli import main as client
from webapp import __version__, features


@cache
def _feature_commands() -> dict[str, click.Command]:
    features.load()
    return {str(each.name): each for listed in features.collect("commands") for each in listed}


class _Commands(client.Commands):
    """Loads the features' commands only when one is wanted: `serve` and the client need none."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *_feature_commands()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or _feature_commands().get(cmd_name)


@click.group(cls=_Commands, commands=dict(client.main.commands))
@click.version_option(__version__, prog_name="playdeck")
def main() -> None:
    """A small Ansible server. Its settings are PLAYDECK_* environment variables."""


@main.command()
def serve() -> None:
    """Start the server."""
    config = [
        "--config",
        str(Path(__file__).with_name("gunicorn_config.py")),
        "webapp.app:create_server()",
    ]
    # gunicorn imports from the working folder first, and a user's may have a `webapp` of its own.
    config += ["--pythonpath", str(Path(__file__).parents[1])]
    command = [sys.executable, "-P", "-m", "gunicorn", *config]
    os.execv(command[0], command)
