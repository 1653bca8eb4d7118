import pytest

from tests.support.buttons import new_template
from tests.support.client import expect
from tests.support.git import Repository
from tests.support.requests import local_hosts

NAMES = ("run_id", "run_url", "user", "commit")
SAY = {"debug": {"msg": "|".join(f"{{{{ playdeck_{name} }}}}" for name in NAMES)}}


def test_the_servers_values_win_over_a_requests(server):
    run = server.run(
        hosts="localhost",
        tasks=[{"set_fact": {"playdeck_user": "a fact"}}, SAY],
        extra_vars={"playdeck_user": "boss"},
        vars_text="playdeck_commit: abc",
    )

    assert run.results()[1]["result"]["msg"] == f"{run['id']}|{server.url}/runs/{run['id']}|admin|"
    assert "playdeck sets playdeck_user itself" in run.log()


@pytest.mark.slow
def test_a_survey_cannot_set_them_and_a_name_is_data(server, save_project, tmp_path):
    repository = Repository(tmp_path / "git", {"README": ""})
    saved = {"hosts": "localhost", "tasks": [SAY], "project": save_project(git_url=repository.url)}
    name = new_template(server, saved, survey=[{"name": "playdeck_user"}], approval=True)
    server.save("/users/second", role="admin")
    run = server.start(template=name, extra_vars={"playdeck_user": "boss"})
    server.sql("UPDATE runs SET user = '{{ 6 * 7 }}' WHERE id = ?", run["id"])

    assert run.post("approve").is_success

    assert run.wait().returned("msg")[0].split("|")[2:] == ["{{ 6 * 7 }}", repository.commit]


@pytest.mark.slow
def test_a_preview_and_an_apply_take_a_playbook_that_names_them(server):
    write = {"copy": {"content": "{{ playdeck_run_id }}", "dest": "{{ playdeck_files }}/id"}}
    play = {"hosts": "{{ playdeck_user }}-box", "name": "{{ playdeck_run_url }}", "tasks": [write]}
    asked = {"plays": [play | {"gather_facts": False}], "inventory": local_hosts("admin-box")}

    assert expect(server.post("/runs/preview", json=asked), 200)["hosts"] == ["admin-box"]
    applied = server.run(**asked, check=True).post("apply").json()["id"]

    assert expect(server.get(f"/runs/{applied}?wait=60"), 200)["status"] == "successful"
    assert server.get(f"/runs/{applied}/files/id").text == str(applied)
