import os
import socket

import click

from webapp.admin.nodes.broker_settings import check_settings
from webapp.common.spawning import python_command
from webapp.core.instance import StartupError
from webapp.core.settings import load_settings
from webapp.rundir.queues import NAME_RULE, is_name


@click.command()
@click.option("--queue", "queues", multiple=True, required=True, help="Repeat it to serve several.")
@click.option("--name", help="What the server calls this node. By default, the machine's name.")
def node(queues: tuple[str, ...], name: str | None) -> None:
    """Take runs from a server, through its broker.

    It needs PLAYDECK_BROKER_URL and PLAYDECK_NODE_SECRET, and keeps its files in PLAYDECK_INSTANCE.
    """
    for option, value in (*(("--queue", each) for each in queues), ("--name", name)):
        if value is not None and not is_name(value):
            raise click.BadParameter(f"A name has {NAME_RULE}.", param_hint=option)
    try:
        config = load_settings()
        if config.broker_url is None:
            raise StartupError("Set PLAYDECK_BROKER_URL and PLAYDECK_NODE_SECRET as on the server.")
        check_settings(config)
    except StartupError as error:
        raise click.ClickException(str(error)) from None
    command = python_command("webapp.engine.node_agent.main", name or socket.gethostname(), *queues)
    os.execv(command[0], command)


commands = [node]
