"""A template holds on to what it names itself, and to nothing more."""

import pytest

from tests.support.buttons import DO_NOTHING
from tests.support.client import expect
from tests.support.in_process import InProcess

NAMED = ("own", "of-a-host")


@pytest.fixture
def api(tmp_path):
    client = InProcess(tmp_path / "instance", max_runs=0)
    for name in ("old", "new", *NAMED):
        client.save(f"/credentials/{name}", username=name)
    yield client
    client.stop()


def test_a_swapped_credential_can_be_deleted(api):
    def use(credential):
        api.save("/inventories/web", inventory=["a"], credential=credential)
        api.save("/projects/ops", git_url="file:///no/such.git", credential=credential)

    use("old")
    run = {"playbook": "a.yml", "project": "ops", "inventory": "web", "credential": ["own"]}
    api.save("/templates/saved", run=run)
    hosts = {"web": {"hosts": [{"hostname": "a", "credential": "of-a-host"}]}}
    api.save("/templates/in-place", run=DO_NOTHING | {"inventory": hosts})
    expect(api.delete("/credentials/old"), 409)

    use("new")

    expect(api.delete("/credentials/old"), 204)
    for path in ("/inventories/web", "/projects/ops", *(f"/credentials/{n}" for n in NAMED)):
        expect(api.delete(path), 409)
