"""Dropping columns in a migration. SQLite has a command for that only from 3.35."""

import sqlite3

import sqlalchemy as sa
from alembic import op


def drop_columns(table: str, *names: str) -> None:
    if sqlite3.sqlite_version_info >= (3, 35):
        for name in names:
            op.execute(f"ALTER TABLE {table} DROP COLUMN {name}")
        return
    connection, mine = op.get_bind(), {"name": table}
    written = connection.scalar(sa.text("SELECT sql FROM sqlite_master WHERE name = :name"), mine)
    counter = connection.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"), mine)
    options = {"sqlite_autoincrement": "AUTOINCREMENT" in written}
    with op.batch_alter_table(table, recreate="always", table_kwargs=options) as rebuilt:
        for name in names:
            rebuilt.drop_column(name)
    # A rebuilt table would forget the ids of deleted rows, and use them again.
    if counter is not None:
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), mine)
        restore = sa.text("INSERT INTO sqlite_sequence VALUES (:name, :counter)")
        connection.execute(restore, mine | {"counter": counter})
