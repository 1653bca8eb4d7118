import pytest

from tests.support.light_server import LightServer
from tests.support.team import Stage


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of its own, since an environment changes what the shared one shows to other users."""
    own = LightServer(tmp_path_factory.mktemp("server"), max_runs=8)
    try:
        yield own.up()
    finally:
        own.destroy()


@pytest.fixture
def new_stage(server, tmp_path):
    def make(on=server, **rules):
        stage = Stage(on, tmp_path, **rules)
        stage.save_template()
        return stage

    return make
