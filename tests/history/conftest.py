import pytest

from tests.support.mishaps import Mishaps
from tests.support.shop import Shop


@pytest.fixture(scope="session")
def shop(server, tmp_path_factory):
    return Shop.of(server, tmp_path_factory)


@pytest.fixture(scope="session")
def mishaps(server):
    return Mishaps.of(server)
