import uuid

import pytest

from tests.support.client import expect
from tests.support.git import GitOverHttps


@pytest.fixture(scope="session")
def save_project(server):
    """Saves a project under a new name, and returns that."""

    def save(**body):
        return expect(server.put(f"/projects/p-{uuid.uuid4().hex[:8]}", json=body), 201)["name"]

    return save


@pytest.fixture
def https(tmp_path):
    """Serves the repositories in `tmp_path`."""
    running = GitOverHttps(tmp_path, "t0ken-$(of) 'the' repo")
    yield running
    running.stop()
