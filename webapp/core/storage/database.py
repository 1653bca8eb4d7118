"""The database handle, and the column types that models share."""

import sqlite3
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

import sqlalchemy as sa
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import DeclarativeBase

from webapp.core.settings import Settings
from webapp.core.storage.threads import CONNECTIONS, ThreadedConnection, under_gevent

LARGEST_INTEGER = 2**63 - 1


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no time zone, and gives back naive datetimes."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


class Model(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcDateTime,
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
        StrEnum: sa.Enum(
            StrEnum,
            native_enum=False,
            length=40,
            values_callable=lambda members: [each.value for each in members],
        ),
    }


db = SQLAlchemy(metadata=Model.metadata, session_options={"expire_on_commit": False})


def now() -> datetime:
    return datetime.now(UTC)


def changed_rows(statement: sa.Executable) -> int:
    """Run an UPDATE or DELETE and return how many rows it touched."""
    result: Any = db.session.execute(statement)
    return int(result.rowcount)


def release_connection() -> None:
    """Give the connection back before a wait, unless a write is under way."""
    session = db.session()
    if session.in_transaction() and not (session.new or session.dirty or session.deleted):
        opened: Any = session.connection().connection.dbapi_connection
        if not opened.in_transaction:
            session.commit()


def lock_for_writing() -> None:
    """What is read after this stays true until the commit."""
    connection = db.session.connection()
    opened: Any = connection.connection.dbapi_connection
    if not opened.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def init_database(app: Flask, settings: Settings) -> None:
    app.config["SQLALCHEMY_DATABASE_URI"] = sa.URL.create(
        "sqlite", database=str(settings.paths.database)
    )
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = {
        "pool_size": CONNECTIONS,
        "max_overflow": 0 if under_gevent() else 4 * CONNECTIONS,
        "pool_timeout": 2 * settings.database_timeout,
        "pool_use_lifo": True,
        "hide_parameters": True,
        "connect_args": {
            "timeout": settings.database_timeout,
            "factory": ThreadedConnection if under_gevent() else sqlite3.Connection,
        },
    }
    db.init_app(app)
    with app.app_context():
        sa.event.listen(db.engine, "connect", _configure)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA foreign_keys = ON")
    # An accepted run must outlive a power cut, and an ended one must not come back as queued.
    cursor.execute("PRAGMA synchronous = FULL")
    cursor.execute(f"PRAGMA journal_size_limit = {16 << 20}")
    cursor.close()
