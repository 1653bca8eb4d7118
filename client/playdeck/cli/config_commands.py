"""`playdeck config`: the named things as one file."""

import json
import sys
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

import click
from click import option

from playdeck.cli.following import printable
from playdeck.cli.options import with_server
from playdeck.client import Client
from playdeck.connection import Upload, server_address
from playdeck.errors import Refused
from playdeck.formats.listing import first_few

_MARKS = {"create": "+", "replace": "~", "delete": "-"}
_DIFFERS = 1

_file = click.argument("file", type=click.File("rb"))
_prune = option("--prune", is_flag=True, help="Delete what FILE leaves out of the kinds it has.")


@click.group()
def config() -> None:
    """Keep a server's templates, inventories and the rest in one file."""


@config.command()
@option("--json", "as_json", is_flag=True, help="As JSON, not YAML.")
@with_server
def export(server: Client, as_json: bool) -> None:
    """Print all that you may read, with secrets masked."""
    sys.stdout.buffer.write(server.fetch(f"/config?format={'json' if as_json else 'yaml'}"))


@config.command()
@_file
@_prune
@option("--project", metavar="NAME", help="Try FILE as this project's `config` file.")
@with_server
def diff(server: Client, file: BinaryIO, prune: bool, project: str | None) -> None:
    """Show what FILE would change.

    Exits with 1 if there is a difference, and with 2 if FILE would be refused.
    """
    if _send(server, file, dry_run=True, prune=prune, project=project):
        sys.exit(_DIFFERS)


@config.command()
@_file
@_prune
@with_server
def apply(server: Client, file: BinaryIO, prune: bool) -> None:
    """Make the server what FILE says, wholly or not at all."""
    _send(server, file, prune=prune)


@config.command()
@click.argument("project")
@with_server
def sync(server: Client, project: str) -> None:
    """Fetch PROJECT, and apply its `config` file.

    Exits with 2 if that file was not applied.
    """
    synced = server.call(f"/projects/{quote(project, safe='')}/sync", {})
    if not (name := synced.get("config")):
        raise Refused(f"The project {project} is synced, but has no `config`.")
    if synced["config_error"]:
        raise _refusal(name, synced["config_error"])
    commit = synced["config_commit"]
    click.echo(printable(f"{name} is applied{f', at {commit[:12]}' if commit else ''}"))


@config.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@option("--project", metavar="NAME", help="Its name on the server. By default, the folder's.")
@option(
    "--url", envvar="PLAYDECK_URL", help="The server, from which editors get the file's schema."
)
def init(folder: Path, project: str | None, url: str | None) -> None:
    """Write a first playdeck.yml from the playbooks and inventories in FOLDER."""
    # It loads YAML, for which no other command should wait.
    from playdeck.cli.first_config import FILE_NAME, first_config, next_steps

    first, target = first_config(folder, project, server_address(url)), folder / FILE_NAME
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(first.text)
    except FileExistsError:
        raise Refused(f"{target} exists already. Move it away to start again.") from None
    except OSError as error:
        raise Refused(f"{target} cannot be written: {error.strerror}.") from None
    click.echo(f"Wrote {target}, with {first.summary}.")
    if left := first.left_out:
        named = first_few(left, 10)
        click.echo(
            printable(f"Add what you need of these tests, parts, scripts and others: {named}.")
        )
    click.echo(next_steps(folder, first.project))


@config.command("import")
@click.argument("files", nargs=-1, required=True, type=click.File("rb"))
def import_(files: tuple[BinaryIO, ...]) -> None:
    """Print a configuration from an export of AWX or a backup of Semaphore.

    What needs a person goes to standard error. This needs no server.
    """
    from playdeck.formats.yaml_text import as_tidy_yaml
    from playdeck.importing.files import import_files

    outcome = import_files((each.name, each.read()) for each in files)
    parts = [as_tidy_yaml({kind: things}) for kind, things in outcome.configuration.items()]
    sys.stdout.buffer.write(("\n".join(parts) or "{}\n").encode(errors="replace"))
    click.echo("\n".join(map(printable, outcome.report.split("\n"))), err=True)


def _send(server: Client, file: BinaryIO, **options: Any) -> bool:
    """Returns whether there are changes."""
    query = urlencode({name: value for name, value in options.items() if value})
    try:
        answer = server.call(f"/config?{query}", Upload(file.read(), "application/yaml"))
    except Refused as refusal:
        raise _refusal(file.name, refusal.message) from None
    for change in answer["changes"]:
        click.echo(printable(f"{_MARKS[change['action']]} {change['action']} {change['thing']}"))
        for field, how in change["diff"].items() if change["action"] != "delete" else ():
            for line in _in_lines(field, how):
                click.echo(printable(f"    {line}"))
    for warning in answer.get("warnings", []):
        click.echo(printable(f"warning: {warning}"), err=True)
    if not answer["changes"]:
        click.echo("no changes")
    return bool(answer["changes"])


def _refusal(name: str, errors: str) -> Refused:
    lines = [f"{name} was refused, and nothing was changed.", *errors.split("\n")]
    return Refused("\n".join(map(printable, lines)))


def _in_lines(field: str, how: Any) -> list[str]:
    if isinstance(how, str):
        return [f"{field}: {how}"]
    if "added" in how:
        lines = [*(f"  - {each}" for each in how["removed"]), *(f"  + {e}" for e in how["added"])]
        return [f"{field}:", *lines] if lines else [f"{field}: changed"]
    old, new = (json.dumps(how[each], ensure_ascii=False) for each in ("from", "to"))
    return [f"{field}: {new}" if how["from"] is None else f"{field}: {old} -> {new}"]
