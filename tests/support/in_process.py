"""The application in the test's own process. It has no engine, so its runs stay queued."""

from contextlib import contextmanager

import httpx

from tests.support.client import Client
from tests.support.light_server import give_empty_database
from webapp.app import create_app
from webapp.core.settings import Settings
from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing


class InProcess(Client):
    """A client with the admin's token, for tests that also call actions with a clock of theirs."""

    def __init__(self, folder, **settings):
        give_empty_database(folder)
        self.app = create_app(Settings(instance=folder, **settings))
        super().__init__("http://localhost", (folder / "admin.token").read_text().strip())
        self._transport = httpx.WSGITransport(self.app)

    @contextmanager
    def inside(self):
        with context_seeing(self.app, None):
            yield db.session
            db.session.commit()

    def stop(self):
        with self.inside():
            db.engine.dispose()
