from typing import Any

import click

from playdeck import __version__
from playdeck.cli import commands, control_commands, history_commands
from playdeck.cli.config_commands import config
from playdeck.errors import Error, Unreachable


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(3 if isinstance(error, Unreachable) else 2)


@click.group(
    cls=Commands,
    commands=[*commands.commands, *control_commands.commands, *history_commands.commands, config],
)
@click.version_option(__version__, prog_name="playdeck")
def main() -> None:
    """Start and follow runs on the playdeck server at PLAYDECK_URL."""
