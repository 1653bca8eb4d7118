"""Makes a plain `gunicorn wsgi:app` use the same settings as `playdeck serve`."""

from webapp.gunicorn_config import *  # noqa: F403
