"""A real server, less the work that a test of something else need not pay for."""

import tempfile
from functools import cache
from pathlib import Path
from typing import ClassVar

from tests.support.server import Server
from webapp.core.instance import Instance, write_private
from webapp.core.storage.encryption import create_key
from webapp.core.storage.schema import migrate


class LightServer(Server):
    """It begins with a migrated database."""

    usual_settings: ClassVar[dict] = {}

    def __init__(self, folder, **settings):
        super().__init__(folder, **self.usual_settings | settings)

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
