import click

from webapp.core.bootstrap import in_instance
from webapp.core.web.permissions import COMMAND_LINE
from webapp.resources.credentials.known_hosts import forget_host, list_host_keys


@click.group("known-hosts")
def known_hosts() -> None:
    """The host keys that runs have learned."""


@known_hosts.command("list")
@in_instance
def list_keys() -> None:
    """Show each address with its key's fingerprint."""
    for key in list_host_keys():
        click.echo(" ".join(key))


@known_hosts.command()
@click.argument("address")
@in_instance
def forget(address: str) -> None:
    """Forget the key of HOST or HOST:PORT, so that the next run accepts its new one."""
    forget_host(address, COMMAND_LINE)
    click.echo(f"Forgot {address}.")


commands = [known_hosts]
