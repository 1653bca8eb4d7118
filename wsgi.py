"""The WSGI entry point: `gunicorn wsgi:app` is a whole server."""

from webapp.app import create_server

app = create_server()
