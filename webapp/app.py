"""The web application."""

import sys

from flask import Flask
from werkzeug.routing import IntegerConverter

from webapp import features
from webapp.accounts.guard import init_guard
from webapp.accounts.sandbox_need import sandbox_is_on, why_needed
from webapp.accounts.users import create_first_admin, first_admin_setup_link
from webapp.admin.navigation import init_navigation
from webapp.common.sandbox_trial import why_sandbox_fails
from webapp.core.bootstrap import configure_logging, create_base_app, prepare_instance
from webapp.core.instance import StartupError
from webapp.core.settings import Settings, load_settings, settings
from webapp.core.web import openapi
from webapp.core.web.assets import init_assets
from webapp.core.web.errors import init_errors
from webapp.core.web.filters import init_filters
from webapp.core.web.headers import init_headers
from webapp.engine.keeper import keep_engine_running
from webapp.resources.projects.folders import create_default_project

_GUNICORN_BOOT_ERROR = 3


class _Id(IntegerConverter):
    regex = "[0-9]{1,18}"  # What SQLite can hold.


def create_app(config: Settings) -> Flask:
    """The routes and pages on a prepared instance. It starts no engine."""
    features.load()
    app = create_base_app(config)
    prepare_instance(app, _first_steps)
    app.config.update(
        MAX_CONTENT_LENGTH=config.max_body_bytes, MAX_FORM_MEMORY_SIZE=config.max_body_bytes
    )
    app.url_map.converters["int"] = _Id
    app.url_map.merge_slashes = False
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    init_errors(app)
    init_headers(app, config)
    init_guard(app)
    init_assets(app)
    init_filters(app)
    init_navigation(app)
    for blueprint in (*features.collect("api"), *features.collect("pages"), openapi.pages):
        app.register_blueprint(blueprint)
    return app


def create_server() -> Flask:
    """The whole server: the application, with an engine kept running beside it."""
    configure_logging()
    try:
        config = load_settings()
        config.check_sandbox()
        app = create_app(config)
    except StartupError as error:
        print(f"playdeck cannot start: {error}", file=sys.stderr)
        sys.exit(_GUNICORN_BOOT_ERROR)  # Any other code would make gunicorn try for ever.
    keep_engine_running(config.paths)
    with app.app_context():
        _greet()
    return app


def _first_steps() -> None:
    create_first_admin()
    create_default_project()


def _greet() -> None:
    lines = [f"playdeck is at {settings().public_url}, with its data in {settings().paths.root}"]
    if sandbox_is_on() and (cause := why_sandbox_fails(settings().machines_sandbox())):
        lines.append(f"Runs need the sandbox, because {why_needed()}. None can start: {cause}")
    if link := first_admin_setup_link():
        lines.append(f"An API token for the user admin is in {settings().paths.admin_token}")
        lines.append(f"Choose admin's password at {link}")
    print("\n".join(lines), flush=True)
