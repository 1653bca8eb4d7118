"""A template holds on to what it names itself, and to nothing more."""

import pytest

from tests.support.buttons import DO_NOTHING
from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.app import create_app
from webapp.core.named.models import Use
from webapp.core.settings import Settings
from webapp.core.storage.database import db

NAMED = ("own", "of-a-host")


@pytest.fixture
def api(tmp_path):
    client = InProcess(tmp_path / "instance", max_runs=0)
    for name in ("old", "new", *NAMED):
        client.save(f"/credentials/{name}", username=name)
    yield client
    client.stop()


@pytest.mark.parametrize("stored_by_an_earlier_release", [False, True])
def test_a_swapped_credential_can_be_deleted(api, tmp_path, stored_by_an_earlier_release):
    def use(credential):
        api.save("/inventories/web", inventory=["a"], credential=credential)
        api.save("/projects/ops", git_url="file:///no/such.git", credential=credential)

    use("old")
    run = {"playbook": "a.yml", "project": "ops", "inventory": "web", "credential": ["own"]}
    api.save("/templates/saved", run=run)
    hosts = {"web": {"hosts": [{"hostname": "a", "credential": "of-a-host"}]}}
    api.save("/templates/in-place", run=DO_NOTHING | {"inventory": hosts})
    expect(api.delete("/credentials/old"), 409)
    if stored_by_an_earlier_release:
        with api.inside() as session:
            session.add(Use(user="templates/saved", used="credentials/old"))
        with create_app(Settings(instance=tmp_path / "instance")).app_context():
            db.engine.dispose()

    use("new")

    expect(api.delete("/credentials/old"), 204)
    for path in ("/inventories/web", "/projects/ops", *(f"/credentials/{n}" for n in NAMED)):
        expect(api.delete(path), 409)
