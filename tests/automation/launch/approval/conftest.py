import pytest

from tests.support.team import Stage


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def new_stage(server, tmp_path):
    def make(on=server, **rules):
        stage = Stage(on, tmp_path, **rules)
        stage.save_template()
        return stage

    return make
