from pathlib import Path

import click

from webapp.admin.operations.backup import restore_backup, write_backup
from webapp.admin.operations.doctor import Level, examine
from webapp.core import audit
from webapp.core.bootstrap import in_instance
from webapp.core.instance import StartupError
from webapp.core.settings import load_settings, settings
from webapp.core.storage import encryption
from webapp.core.storage.database import db
from webapp.core.web.permissions import COMMAND_LINE


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@in_instance
def backup(file: Path) -> None:
    """Write the history, the secrets and their key to FILE. Runs may go on meanwhile."""
    write_backup(settings().paths, file)
    click.echo(f"Wrote {file}. It holds the key to every secret, so keep it safe.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Unpack a backup into the instance folder, which must be new or empty."""
    try:
        instance = load_settings().paths
        restore_backup(file, instance)
    except (StartupError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Restored into {instance.root}.")


@click.command("rotate-key")
@in_instance
def rotate_key() -> None:
    """Encrypt every stored secret under a new key. The server may keep running."""
    changed = encryption.rotate_key()
    audit.record(COMMAND_LINE, audit.Action.ROTATE_KEY, "secret.key")
    db.session.commit()
    click.echo(f"Encrypted {changed} values under a new key. Take a new backup.")


@click.command()
def doctor() -> None:
    """Check the installation, and say what to fix."""
    levels = set()
    for finding in examine():
        click.echo(f"{finding.level:8} {finding.text}")
        levels.add(finding.level)
    if Level.PROBLEM in levels:
        raise SystemExit(1)


commands = [backup, restore, rotate_key, doctor]
