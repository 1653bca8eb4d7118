import click

from webapp.core.bootstrap import in_instance
from webapp.core.web.permissions import COMMAND_LINE
from webapp.resources.credentials.known_hosts import forget_host, host_keys_for


@click.group("known-hosts")
def known_hosts() -> None:
    """The host keys that runs have learned."""


@known_hosts.command("list")
@in_instance
def list_keys() -> None:
    """Show each address with its key's fingerprint, and its environment if it has one."""
    for key in host_keys_for(COMMAND_LINE):
        click.echo(" ".join(key).rstrip())


@known_hosts.command()
@click.argument("address")
@click.option("--environment", help="Only there. By default, everywhere.")
@in_instance
def forget(address: str, environment: str | None) -> None:
    """Forget the key of HOST or HOST:PORT, so that the next run accepts its new one."""
    forget_host(address, environment, COMMAND_LINE)
    click.echo(f"Forgot {address}.")


commands = [known_hosts]
