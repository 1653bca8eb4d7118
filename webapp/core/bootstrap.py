"""What every process that opens the instance does first."""

import functools
import logging
import secrets
import sys
from collections.abc import Callable
from typing import Any

import click
from cryptography.fernet import InvalidToken
from flask import Flask

from webapp.common.locks import locked
from webapp.core.instance import StartupError, bundled
from webapp.core.problems import Problem
from webapp.core.settings import Settings, load_settings, settings
from webapp.core.storage.database import db, init_database
from webapp.core.storage.encryption import create_key
from webapp.core.storage.models import InstanceSecret
from webapp.core.storage.schema import migrate, stored_revision
from webapp.core.storage.sight import context_seeing

_COOKIE_KEY = "cookie"


def configure_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    # The same shape as gunicorn's own lines, which share the log.
    layout = "[%(asctime)s] [%(process)d] [%(levelname)s] %(message)s"
    handler.setFormatter(logging.Formatter(layout, "%Y-%m-%d %H:%M:%S %z"))
    ours = logging.getLogger("webapp")
    ours.handlers, ours.propagate = [handler], False
    ours.setLevel(logging.INFO)


def create_base_app(config: Settings) -> Flask:
    """An application with settings and a database, but no routes."""
    app = Flask(
        "webapp",
        instance_path=str(config.paths.root),
        template_folder=bundled("templates"),
    )
    app.config["PLAYDECK"] = config
    init_database(app, config)
    return app


def prepare_instance(app: Flask, first_steps: Callable[[], None] = lambda: None) -> None:
    """Make the instance if it is missing, and bring it up to this version."""
    with context_seeing(app, None):
        paths = settings().paths
        paths.create()
        with locked(paths.setup_lock):
            if not paths.secret_key.exists():
                if paths.database.exists() and stored_revision(paths.database):
                    raise StartupError(
                        f"{paths.secret_key} is missing, and the database's secrets cannot be "
                        "opened without it. Put it back from a backup."
                    )
                create_key(paths.secret_key)
            migrate(paths.database)
            app.secret_key = _cookie_key()
            first_steps()


def _cookie_key() -> str:
    try:
        stored = db.session.get(InstanceSecret, _COOKIE_KEY)
    except (InvalidToken, ValueError):
        raise StartupError(
            f"{settings().paths.secret_key} is not the key of this database. "
            "Put the right one back from a backup."
        ) from None
    if stored is None:
        stored = InstanceSecret(name=_COOKIE_KEY, value=secrets.token_hex(32))
        db.session.add(stored)
        db.session.commit()
    return stored.value


def in_instance(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command against the existing instance, and show a refusal as a plain error."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        try:
            config = load_settings()
            if not config.paths.database.exists():
                raise StartupError(
                    f"There is no instance in {config.paths.root}. "
                    "Set PLAYDECK_INSTANCE, or start the server once."
                )
            app = create_base_app(config)
            prepare_instance(app)
            with app.app_context():
                command(*arguments, **options)
        except (StartupError, Problem, OSError) as error:
            raise click.ClickException(str(error)) from None

    return run
