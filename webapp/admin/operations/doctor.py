"""Checks of an installation. Each says what it found and, if that is wrong, what to do."""

import importlib.metadata
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from enum import StrEnum
from typing import NamedTuple

from cryptography.fernet import InvalidToken

from webapp.accounts.sandbox_need import why_needed
from webapp.accounts.sso_rules import check_sso_settings
from webapp.common.sandbox_trial import why_sandbox_fails
from webapp.core.bootstrap import create_base_app
from webapp.core.instance import StartupError
from webapp.core.problems import suggestion
from webapp.core.settings import Settings, load_settings
from webapp.core.storage.database import db
from webapp.core.storage.models import InstanceSecret
from webapp.core.storage.schema import check_sqlite, known_revisions, stored_revision
from webapp.worker.trial import changes_here, try_changes

_LOW_DISK_BYTES = 500 << 20
_PROGRAMS = {
    "ssh": "Runs can reach only localhost. Install the OpenSSH client.",
    "ssh-agent": "Credentials with a key cannot be used. Install the OpenSSH client.",
    "git": "Git projects cannot be used. Install git.",
}


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(NamedTuple):
    level: Level
    text: str


def examine() -> Iterator[Finding]:
    yield from _ansible()
    yield from _programs()
    yield from _sqlite()
    try:
        config = load_settings()
    except StartupError as error:
        yield Finding(Level.PROBLEM, str(error))
        return
    for check in (_unknown_settings, _single_sign_on, _folder, _database, _sandbox):
        try:
            yield from check(config)
        except (StartupError, OSError, sqlite3.DatabaseError) as error:
            yield Finding(Level.PROBLEM, str(error))


def _ansible() -> Iterator[Finding]:
    command = [sys.executable, "-P", "-W", "ignore", "-c", "import ansible.cli.playbook"]
    env = os.environ | {"LC_ALL": "C.UTF-8", "ANSIBLE_LOCAL_TEMP": tempfile.gettempdir()}
    loaded = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if loaded.returncode:
        cause = loaded.stderr.strip().rpartition("\n")[2]
        yield Finding(Level.PROBLEM, f"Ansible does not load: {cause}")
    else:
        names = ("ansible-core", "ansible-runner")
        versions = (f"{name} {importlib.metadata.version(name)}" for name in names)
        yield Finding(Level.OK, ", ".join(versions))
        yield from _changes_to_ansible()


def _changes_to_ansible() -> Iterator[Finding]:
    if not (faults := try_changes()):
        yield Finding(
            Level.OK, f"All {len(changes_here())} changes to Ansible's internals take effect"
        )
    for fault in faults:
        yield Finding(Level.PROBLEM if fault.is_serious else Level.WARNING, fault.text)


def _programs() -> Iterator[Finding]:
    for name, consequence in _PROGRAMS.items():
        if path := shutil.which(name):
            yield Finding(Level.OK, f"{name} is {path}")
        else:
            yield Finding(Level.WARNING, f"{name} is not on the PATH. {consequence}")


def _sqlite() -> Iterator[Finding]:
    try:
        check_sqlite()
    except StartupError as error:
        yield Finding(Level.PROBLEM, str(error))
    else:
        yield Finding(Level.OK, f"SQLite {sqlite3.sqlite_version}")


def _unknown_settings(_config: Settings) -> Iterator[Finding]:
    known = [f"PLAYDECK_{name.upper()}" for name in Settings.model_fields]
    for name in os.environ:
        if name.startswith("PLAYDECK_") and name not in (*known, "PLAYDECK_TOKEN"):
            yield Finding(Level.WARNING, f"{name} is not a setting.{suggestion(name, known)}")


def _single_sign_on(config: Settings) -> Iterator[Finding]:
    check_sso_settings(config)
    if config.oidc_issuer:
        yield Finding(Level.OK, "The settings of single sign-on fit together")


def _sandbox(config: Settings) -> Iterator[Finding]:
    need = "PLAYDECK_SANDBOX is on" if config.sandbox is True else _need_of_sandbox(config)
    if config.sandbox is False:
        if need:
            yield Finding(
                Level.WARNING,
                "PLAYDECK_SANDBOX=false lets any editor read the server's key, and so the secrets "
                "of every environment.",
            )
    elif cause := why_sandbox_fails(config.machines_sandbox()):
        if need:
            yield Finding(Level.PROBLEM, f"Runs need the sandbox, because {need}. But {cause}")
        else:
            yield Finding(Level.OK, f"Runs need no sandbox yet. For a team they would, and {cause}")
    else:
        why = f"Runs are in it, because {need}" if need else "Runs do not need it yet"
        yield Finding(Level.OK, f"The sandbox works. {why}")


def _need_of_sandbox(config: Settings) -> str | None:
    path = config.paths.database
    if not path.exists():
        return None
    with create_base_app(config).app_context():
        return why_needed(is_migrated=False)


def _folder(config: Settings) -> Iterator[Finding]:
    root = config.paths.root
    existing = next(each for each in (root, *root.parents) if each.exists())
    if not os.access(existing, os.W_OK) or not existing.is_dir():
        yield Finding(Level.PROBLEM, f"This user cannot write to {existing}. Change its owner.")
    free = shutil.disk_usage(existing).free
    if free < _LOW_DISK_BYTES:
        advice = "Free some, or set PLAYDECK_RETENTION_DAYS."
        yield Finding(Level.WARNING, f"Only {free >> 20} MB of disk is free. {advice}")
    if not config.paths.database.exists():
        yield Finding(Level.OK, f"There is no instance in {root} yet; the first start makes it")
        return
    for path in (root, config.paths.secret_key, config.paths.admin_token):
        if path.exists() and path.stat().st_mode & 0o077:
            yield Finding(Level.PROBLEM, f"Other users can read {path}. Run: chmod go= {path}")
    if config.paths.engine_is_up():
        yield Finding(Level.OK, "The engine is running")
    else:
        yield Finding(Level.WARNING, "No server is running on this instance.")


def _database(config: Settings) -> Iterator[Finding]:
    path = config.paths.database
    if not path.exists() or (revision := stored_revision(path)) is None:
        return
    with closing(sqlite3.connect(path)) as connection:
        (state,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if state != "ok":
        yield Finding(Level.PROBLEM, f"The database is damaged ({state}). Restore a backup.")
    elif revision not in known_revisions():
        yield Finding(Level.PROBLEM, "A newer playdeck wrote the database. Upgrade playdeck.")
    else:
        yield Finding(Level.OK, f"The database is sound, at schema {revision}")
        yield _key(config)


def _key(config: Settings) -> Finding:
    try:
        with create_base_app(config).app_context():
            db.session.query(InstanceSecret).all()
    except (InvalidToken, ValueError, FileNotFoundError):
        advice = "Put the right one back from a backup."
        return Finding(
            Level.PROBLEM, f"secret.key is missing or does not open the secrets. {advice}"
        )
    return Finding(Level.OK, "secret.key opens the secrets")
