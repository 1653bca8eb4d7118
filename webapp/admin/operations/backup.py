"""A backup: one archive with the database, its key, and the instance's own files."""

import os
import sqlite3
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from webapp.common.archives import unpack_archive
from webapp.core.instance import Instance, StartupError
from webapp.core.storage.schema import copy_database
from webapp.resources.projects.folders import DEFAULT
from webapp.rundir.vocabulary import UNENDED


def write_backup(instance: Instance, target: Path) -> None:
    """Safe while runs go on. The archive holds every secret, so only its owner may read it."""
    if target.exists():
        raise StartupError(f"{target} exists already. Choose another name.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        copy = Instance(Path(folder))
        # Before and after, in case a rotation comes between: then the copy needs both keys.
        keys = instance.secret_key.read_bytes().split()
        copy_database(instance.database, copy.database)
        keys = instance.secret_key.read_bytes().split() + keys
        copy.secret_key.touch(mode=0o600)
        copy.secret_key.write_bytes(b"".join(key + b"\n" for key in dict.fromkeys(keys)))

        draft = Path(folder, "archive")
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            for path in (copy.database, copy.secret_key):
                archive.add(path, path.name)
            own = (instance.admin_token, instance.known_hosts, instance.keys)
            for path in (*own, instance.projects / DEFAULT):
                if path.exists():
                    archive.add(path.resolve(), str(path.relative_to(instance.root)))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def restore_backup(source: Path, instance: Instance) -> None:
    if instance.root.exists() and {path.name for path in instance.root.iterdir()} - {"README.md"}:
        raise StartupError(
            f"{instance.root} is not empty. Set PLAYDECK_INSTANCE to a new or empty folder."
        )
    instance.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=instance.root) as folder:
        unpacked = Instance(Path(folder))
        try:
            unpack_archive(source, unpacked.root)
            if not (unpacked.database.is_file() and unpacked.secret_key.is_file()):
                raise tarfile.ReadError("it has no database or no key")
            _stop_runs_in_flight(unpacked.database)
        except (tarfile.TarError, EOFError, zlib.error, sqlite3.DatabaseError) as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise StartupError(f"{source} is not a whole playdeck backup: {cause}.") from None
        for path in unpacked.root.iterdir():
            path.rename(instance.root / path.name)


def _stop_runs_in_flight(database: Path) -> None:
    """They may have run since the backup, so the engine is to end them, not to start them."""
    with closing(sqlite3.connect(database)) as connection, connection:
        marks = ", ".join("?" * len(UNENDED))
        connection.execute(
            f"UPDATE runs SET stop_reason = 'worker_lost' WHERE status IN ({marks})",
            UNENDED,
        )
