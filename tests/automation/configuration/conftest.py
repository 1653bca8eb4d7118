import pytest


@pytest.fixture(scope="module")
def server(module_server):
    return module_server
