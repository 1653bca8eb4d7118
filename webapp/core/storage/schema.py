"""Bringing a database up to this version's schema."""

import logging
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from webapp.common.spawning import python_command
from webapp.core.instance import StartupError

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """Read from the file names, so that an ordinary start need not load Alembic."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_revision(database: Path) -> str | None:
    try:
        with closing(sqlite3.connect(database)) as connection:
            tables = connection.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"
            )
            if not tables.fetchone():
                return None
            row = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    except sqlite3.DatabaseError as error:
        raise StartupError(f"{database} cannot be opened: {error}.") from error
    return str(row[0]) if row else None


def check_sqlite() -> None:
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            # Trigrams came with 3.34.
            connection.execute("CREATE VIRTUAL TABLE probe USING fts5(text, tokenize = trigram)")
            connection.execute("SELECT json('1')")
    except sqlite3.OperationalError:
        raise StartupError(
            f"It needs SQLite 3.34 or newer with FTS5 and JSON, and this Python has "
            f"{sqlite3.sqlite_version}."
        ) from None


def migrate(database: Path) -> None:
    check_sqlite()
    database.touch(mode=0o600)
    revision, known = stored_revision(database), known_revisions()
    if revision == known[-1]:
        return
    if revision is None:
        with closing(sqlite3.connect(database)) as connection:
            # Only an empty database can take this, which lets retention give space back.
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute("PRAGMA journal_mode = WAL")
    elif revision not in known:
        raise StartupError(
            f"{database} was written by a newer playdeck (schema {revision}; this one knows up to "
            f"{known[-1]}). Upgrade playdeck, or restore a backup."
        )
    else:
        backup = database.with_name(f"{database.name}.before-{known[-1]}")
        log.info("Migrating from schema %s; the old database is kept as %s", revision, backup)
        copy_database(database, backup)
    # In a process of its own, or Alembic would stay in the server's memory for good.
    command = python_command(__name__, str(database), str(MIGRATIONS))
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise StartupError(f"The migration failed, and was undone. {done.stderr.strip()}")


def copy_database(source: Path, target: Path) -> None:
    """Copy one consistent state, while others go on writing."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def alembic_config(connection: sa.Connection, migrations: Path = MIGRATIONS) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    return config


def main() -> None:
    """Upgrade the database named by the first argument with the migrations of the second."""
    from alembic import command

    database, migrations = map(Path, sys.argv[1:])
    # Foreign keys stay off here: with them on, rebuilding a table deletes its children.
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(database)), poolclass=sa.NullPool
    )
    with engine.connect() as connection:
        # Said outright, because sqlite3 would commit each CREATE by itself.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        command.upgrade(alembic_config(connection, migrations), "head")
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            sys.exit(f"It broke a reference in {broken[0]}.")
        connection.commit()
