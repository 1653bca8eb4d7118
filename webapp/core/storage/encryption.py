"""Encryption at rest, under the keys in the instance's `secret.key`."""

import json
import time
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from webapp.core.instance import write_private
from webapp.core.settings import settings
from webapp.core.sizes import LARGE, SMALL, size_of
from webapp.core.storage.database import Model, db
from webapp.core.storage.threads import in_database_thread

_ROTATION_BATCH = 500


def create_key(path: Path) -> None:
    write_private(path, Fernet.generate_key() + b"\n")


class AlreadySealed(bytes):
    """For a `Sealed` column, so that a large value is not sealed under the write lock."""


def seal(value: Any) -> AlreadySealed:
    keys = _keyring()
    return AlreadySealed(
        _in_thread_if(
            size_of(value, up_to=LARGE) >= LARGE,
            lambda: keys.encrypt(zlib.compress(json.dumps(value).encode(), 1)),
        )
    )


def unseal(token: bytes) -> Any:
    keys = _keyring()
    return _in_thread_if(
        len(token) >= SMALL, lambda: json.loads(zlib.decompress(keys.decrypt(token)))
    )


def _in_thread_if(is_large: bool, work: Callable[[], Any]) -> Any:
    # Not in a lane: this is part of a statement, which must not wait behind other work.
    return in_database_thread(work) if is_large else work()


class Sealed(sa.TypeDecorator[Any]):
    """A JSON value that is encrypted in the database. Key rotation finds every such column."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> bytes | None:
        return value if value is None or isinstance(value, AlreadySealed) else seal(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> Any:
        return None if value is None else unseal(value)


def rotate_key() -> int:
    """Encrypt everything under a new key, then drop the old ones. Return how many values changed.

    The file holds both keys meanwhile, so a running server, or a rotation cut short, loses nothing.
    """
    path = settings().paths.secret_key
    new_key = Fernet.generate_key()
    write_private(path, new_key + b"\n" + path.read_bytes())
    total = _reseal_all(Fernet(new_key))
    while True:
        # A request that sealed a value just before the change may only now be storing it.
        time.sleep(1)
        if not (late := _reseal_all(Fernet(new_key))):
            break
        total += late
    write_private(path, new_key + b"\n")
    return total


def _reseal_all(newest: Fernet) -> int:
    return sum(
        _reseal(table.name, column.name, newest)
        for table in Model.metadata.sorted_tables
        for column in table.columns
        if isinstance(column.type, Sealed)
    )


def _reseal(table_name: str, column_name: str, newest: Fernet) -> int:
    table = sa.table(table_name, sa.column("rowid"), sa.column(column_name))
    row_id, column = table.c.rowid, table.c[column_name]
    changed = last = 0
    batch = sa.select(row_id, column).where(column.is_not(None)).order_by(row_id)
    while rows := db.session.execute(batch.where(row_id > last).limit(_ROTATION_BATCH)).all():
        for last, token in rows:
            try:
                newest.extract_timestamp(token)
            except InvalidToken:
                unchanged = table.update().where(row_id == last, column == token)
                db.session.execute(unchanged.values({column_name: _keyring().rotate(token)}))
                changed += 1
        db.session.commit()
    return changed


def _keyring() -> MultiFernet:
    # Looked at on every use, so that a rotation reaches a running server at once.
    path = settings().paths.secret_key
    version = path.stat()
    return _read_keys(path, version.st_mtime_ns, version.st_size)


@lru_cache(maxsize=2)
def _read_keys(path: Path, *_version: int) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in path.read_bytes().split()])
