import pytest

from tests.support.git import GitOverHttps


@pytest.fixture
def https(tmp_path):
    """Serves the repositories in `tmp_path`."""
    running = GitOverHttps(tmp_path, "t0ken-$(of) 'the' repo")
    yield running
    running.stop()
