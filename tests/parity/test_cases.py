"""Small repositories that work in a terminal, each with the result that it has there."""

import pytest

from tests.support.git import Repository
from tests.support.machine import CASES


@pytest.fixture(params=["git", "folder"])
def project_of(request, save_project, tmp_path):
    def save(case, **fields):
        repository = Repository.copy_of(CASES / case, tmp_path / "r")
        is_git = request.param == "git"
        place = {"git_url": repository.url} if is_git else {"path": str(repository.work)}
        return save_project(**place, **fields)

    return save


only_git = pytest.mark.parametrize("project_of", ["git"], indirect=True)


@only_git
def test_a_cleared_failure_is_a_success_that_names_the_host(server, project_of):
    project = project_of("tolerated-host")

    run = server.run(project=project, playbook="site.yml", inventory_paths="hosts.ini")

    assert (run["status"], run["rc"]) == ("successful", 0)
    assert run["message"] == "The playbook cleared a failure on down."


def test_ansible_in_a_subfolder(server, project_of):
    project = project_of("subfolder", directory="infra")

    run = server.run(project=project, playbook="site.yml")
    adhoc = server.run(project=project, hosts="box", tasks=[{"import_role": {"name": "greet"}}])

    for each in (run, adhoc):
        assert [(r["host"], r["result"]["msg"]) for r in each.results()] == [
            ("box", "from the role")
        ]
    assert run.results()[0]["path"] == "our_roles/greet/tasks/main.yml:1"
    assert server.all_of(f"/projects/{project}/playbooks") == ["site.yml"]
    assert server.all_of(f"/projects/{project}/inventories") == [{"path": "hosts.ini"}]


@only_git
def test_layered_inventories_and_a_file_of_variables(server, project_of):
    project, paths = project_of("layered"), ["common.yml", "staging.ini"]
    request = {"project": project, "playbook": "site.yml", "vars_files": ["vars/release.yml"]}
    server.save(f"/inventories/{project}", project=project, path=paths)

    direct = server.run(**request, inventory_paths=paths)
    saved = server.run(**request, inventory=project, extra_vars={"release": "2"})

    assert direct.returned("msg") == ["common-east-1.10"]
    assert saved.returned("msg") == ["common-east-2"]


@pytest.mark.slow
def test_a_fact_cache_lasts_from_run_to_run_until_it_is_flushed(server, project_of):
    project = project_of("fact-cache")
    use = {"project": project, "playbook": "use.yml"}

    kernel = server.run(project=project, playbook="gather.yml").returned("ansible_facts")[0]
    assert server.post("/runs/preview", json=use | {"flush_cache": True}).status_code == 200

    assert server.run(**use).returned("msg") == [kernel["ansible_kernel"]]
    assert server.run(**use, inventory=["localhost"], flush_cache=True)["status"] == "failed"


@pytest.mark.slow
@only_git
def test_a_projects_own_library_and_ansible(server, project_of, index):
    index.add_oldest_ansible()
    project = project_of(
        "own-library", python_requirements="requirements.txt", credential=index.credential
    )

    run = server.run(project=project, playbook="site.yml")

    assert run.returned("msg") == ["picked on 2.16"], run.log()
    assert run["ansible_version"].startswith("2.16.")
