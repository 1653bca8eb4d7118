"""A backup: one archive with the database, its key, and the instance's own files."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

from webapp.automation.schedules.schema import times_after
from webapp.common.archives import tarfile, unpack_own
from webapp.common.locks import locked
from webapp.core.instance import Instance, StartupError, write_private
from webapp.core.storage.schema import copy_database
from webapp.resources.projects.folders import DEFAULT
from webapp.rundir.vocabulary import UNENDED

_LEAST_GAP_IN_IDS = 10_000


def write_backup(instance: Instance, target: Path) -> None:
    """Safe while runs go on. The archive holds every secret, so only its owner may read it."""
    if target.exists():
        raise StartupError(f"{target} exists already. Choose another name.")
    # The work is done inside the instance, so that a kill leaves the key nowhere else.
    work, draft = instance.root / "backing-up", target.with_name(f"{target.name}.unfinished")
    with _ending_cleanly(), locked(instance.root / "backup.lock"):
        _hide_from_runs(instance, target.resolve())
        try:
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir(mode=0o700)
            draft.unlink(missing_ok=True)
            with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                _write_archive(instance, Instance(work), file)
                _write_through(file)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            shutil.rmtree(work, ignore_errors=True)


def _write_archive(instance: Instance, copy: Instance, file: BinaryIO) -> None:
    # Before and after, in case a rotation comes between: then the copy needs both keys.
    keys = instance.secret_key.read_bytes().split()
    copy_database(instance.database, copy.database)
    keys = instance.secret_key.read_bytes().split() + keys
    write_private(copy.secret_key, b"".join(key + b"\n" for key in dict.fromkeys(keys)))

    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive:

        def add(*paths: Path) -> None:
            for path in filter(Path.exists, paths):
                archive.add(path.resolve(), str(path.relative_to(instance.root)))

        archive.add(copy.database, copy.database.name)
        add(instance.known_hosts, instance.host_keys_of_environments, instance.projects / DEFAULT)
        # The keys go last, when nothing slow is left: an unfinished archive opens no secret.
        _write_through(file)
        add(instance.keys, instance.admin_token)
        archive.add(copy.secret_key, copy.secret_key.name)


def _write_through(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _hide_from_runs(instance: Instance, backup: Path) -> None:
    """Its folder too, for the copies that a rotation makes, unless programs need that folder."""
    listed, folder = instance.backup_places, backup.parent
    is_needed = str(folder) in ("/etc", "/var", "/var/lib", sys.prefix)
    new = [backup] if is_needed or folder.is_relative_to("/usr") else [backup, folder]
    known = filter(os.path.exists, listed.read_bytes().splitlines() if listed.exists() else [])
    places = dict.fromkeys([*known, *map(os.fsencode, new)])
    write_private(listed, b"".join(each + b"\n" for each in places))


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Python leaves out its clean-up at these signals."""
    numbers = (signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(each, lambda number, _: sys.exit(128 + number)) for each in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def restore_backup(source: Path, instance: Instance) -> None:
    if instance.root.exists() and {path.name for path in instance.root.iterdir()} - {"README.md"}:
        raise StartupError(
            f"{instance.root} is not empty. Set PLAYDECK_INSTANCE to a new or empty folder."
        )
    instance.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _ending_cleanly(), tempfile.TemporaryDirectory(dir=instance.root) as folder:
        unpacked = Instance(Path(folder))
        try:
            unpack_own(source, unpacked.root)
            if not (unpacked.database.is_file() and unpacked.secret_key.is_file()):
                raise tarfile.ReadError("it has no database or no key")
            _repeat_nothing(unpacked.database)
        except (tarfile.TarError, EOFError, zlib.error, sqlite3.DatabaseError) as error:
            cause = str(error).partition("\n")[0].rstrip(":")
            raise StartupError(f"{source} is not a whole playdeck backup: {cause}.") from None
        for path in unpacked.root.iterdir():
            path.rename(instance.root / path.name)


def _repeat_nothing(database: Path) -> None:
    """What was still to come at the time of the backup may have happened since."""
    now = datetime.now(UTC)
    gap = _LEAST_GAP_IN_IDS + max(0, int(now.timestamp() - database.stat().st_mtime))
    with closing(sqlite3.connect(database)) as connection, connection:
        marks = ", ".join("?" * len(UNENDED))
        connection.execute(
            f"UPDATE runs SET stop_reason = 'worker_lost' WHERE status IN ({marks})",
            UNENDED,
        )
        columns = {row[1] for row in connection.execute("PRAGMA table_info(runs)")}
        if "apply_pending" in columns:  # The first release's backups lack it.
            connection.execute(
                "UPDATE runs SET apply_pending = 0, apply_refusal = ? WHERE apply_pending",
                ["The server was restored from a backup, and may have applied it before."],
            )
        if not connection.execute(
            "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'runs'", [gap]
        ).rowcount:
            connection.execute("INSERT INTO sqlite_sequence VALUES ('runs', ?)", [gap])
        due = connection.execute("SELECT id, shown FROM schedules WHERE due_at IS NOT NULL")
        for key, shown in [(key, json.loads(text)) for key, text in due]:
            later = next(times_after(shown, now), None)
            stored = later and f"{later.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"
            connection.execute("UPDATE schedules SET due_at = ? WHERE id = ?", [stored, key])
