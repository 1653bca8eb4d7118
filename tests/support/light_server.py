"""A real server, less the work that a test of something else need not pay for."""

import tempfile
from functools import cache
from pathlib import Path

from tests.support.server import Server
from webapp.core.instance import Instance, write_private
from webapp.core.storage.encryption import create_key
from webapp.core.storage.schema import migrate

# Ansible looks for results a thousand times a second, which takes the other tests' cores.
CALM = {"ANSIBLE_INTERNAL_POLL_INTERVAL": "0.02"}


class LightServer(Server):
    """It begins with a migrated database, and keeps no spare worker unless it is asked to."""

    def __init__(self, folder, env=None, spare_workers=0, **settings):
        super().__init__(folder, env=CALM | (env or {}), spare_workers=spare_workers, **settings)

    def launch(self, *arguments):
        give_empty_database(self.instance)
        return super().launch(*arguments)


def give_empty_database(folder):
    """Unless the instance has one already."""
    if not Instance(folder).database.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in _migrated_files().items():
            write_private(folder / name, content)


@cache
def _migrated_files():
    with tempfile.TemporaryDirectory() as folder:
        instance = Instance(Path(folder))
        create_key(instance.secret_key)
        migrate(instance.database)
        return {path.name: path.read_bytes() for path in (instance.secret_key, instance.database)}
