import pytest

from tests.support.shop import Shop


@pytest.fixture(scope="session")
def shop(server, tmp_path_factory):
    return Shop.of(server, tmp_path_factory)
