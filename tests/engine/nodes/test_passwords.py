from tests.support.git import Repository
from tests.support.machine import CASES


def test_a_generated_password_is_the_same_on_a_node(cluster, tmp_path):
    server = cluster.server
    repository = Repository.copy_of(CASES / "generated-password", tmp_path / "r")
    server.save("/projects/passwords", git_url=repository.url)
    request = {"project": "passwords", "playbook": "site.yml"}

    far = server.run(**request, queue="far")
    server.save("/projects/passwords/passwords/other", password="not used here")

    assert "Running on node" in far.log() and "new password credentials/db" in far.log()
    assert far.returned("msg") == server.run(**request).returned("msg")
    server.save("/projects/passwords/passwords/credentials/db", password="a replaced one")
    assert far.returned("msg") != far.rerun().returned("msg")
