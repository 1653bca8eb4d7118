import pytest

from tests.support.pipelines import Works


@pytest.fixture
def works(server, tmp_path):
    return Works(server, tmp_path)
