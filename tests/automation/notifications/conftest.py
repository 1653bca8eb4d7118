import pytest

from tests.support.buttons import new_template, unique
from tests.support.receiver import Receiver


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def notify(server):
    """Saves notifications, and deletes them afterwards. Returns the path of each."""
    paths = []

    def save(url, **fields):
        paths.append(f"/notifications/{unique('tell')}")
        fields.setdefault("templates", [new_template(server)])
        server.save(paths[-1], url=url, **fields)
        return paths[-1]

    yield save
    for path in paths:
        server.delete(path)
