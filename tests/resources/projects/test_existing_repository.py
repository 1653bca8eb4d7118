"""One repository that uses all that Ansible repositories do, run as it is."""

import json
import sys
from types import SimpleNamespace

import pytest

from tests.support.client import expect
from tests.support.git import Repository, role_repository, vaulted

LOCAL = f"ansible_connection=local ansible_python_interpreter={sys.executable}"
MODULE = """#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(msg="from library")
"""
FILTER = """class FilterModule:
    def filters(self):
        return {"shout": str.upper}
"""
SITE = """
- hosts: web
  gather_facts: false
  roles: [own, fetched, team.tools.packaged, team.vendored.kept, shared]
  tasks:
    - own_module:
    - debug: {msg: "{{ of_group }} {{ of_host }} {{ of_vault | length }} {{ 'hi' | shout }}"}
"""


def says(text):
    return f"- debug: {{msg: {text}}}\n"


@pytest.fixture(scope="module")
def repo(server, save_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("existing")
    role = role_repository(folder / "role", says("fetched role"))
    inner = Repository(folder / "inner", {"main.yml": says("nested submodule")})
    shared = Repository(folder / "shared", {"README": ""})
    shared.add_submodule("tasks", inner)
    galaxy = {"namespace": "team", "name": "tools", "version": "1.0.0"}
    config = "[defaults]\ninventory = hosts/prod.ini\nroles_path = ./my-roles\n"
    files = {
        # As Notepad saves it, and naming a password file that is not in git.
        "ansible.cfg": f"\ufeff{config}vault_password_file = .vault\n".replace("\n", "\r\n"),
        "hosts/prod.ini": f"[web]\nweb1 {LOCAL}\n",
        "site.yml": SITE,
        "group_vars/web/plain.yml": "of_group: group\n",
        "group_vars/web/vault.yml": vaulted("of_vault: '12345'", "open-sesame"),
        "host_vars/web1.yml": "of_host: host\n",
        "library/own_module.py": MODULE,
        "filter_plugins/own.py": FILTER,
        "my-roles/own/tasks/main.yml": says("own role"),
        "collections/ansible_collections/team/vendored/roles/kept/tasks/main.yml": says("vendored"),
        "collections/requirements.yml": "---\ncollections: []\n",
        "src/tools/galaxy.yml": json.dumps(galaxy | {"readme": "README.md", "authors": ["Team"]}),
        "src/tools/roles/packaged/tasks/main.yml": says("collection"),
        "requirements.yml": json.dumps(
            {
                "roles": [{"src": f"git+{role.url}", "name": "fetched", "version": "main"}],
                "collections": [{"source": "./src/tools", "type": "dir"}],
            }
        ),
    }
    repository = Repository(folder / "ops", files)
    repository.add_submodule("my-roles/shared", shared, url="../shared.git")
    name = save_project(
        git_url=repository.url, credential={"vault_passwords": {"default": "open-sesame"}}
    )
    first = server.run(project=name, playbook="site.yml")
    return SimpleNamespace(
        name=name, git=repository, role=role, first=first, commit=repository.commit
    )


def test_it_runs_unchanged(repo):
    assert repo.first["status"] == "successful", repo.first.log()
    assert repo.first.returned("msg") == [
        "own role",
        "fetched role",
        "collection",
        "vendored",
        "nested submodule",
        "from library",
        "group host 5 HI",
    ]
    assert (repo.first["project"], repo.first["commit"]) == (repo.name, repo.commit)


def test_the_log_shows_the_fetch_and_the_install(repo):
    log = repo.first.log()

    assert f"Fetching project {repo.name} from {repo.git.url} (default branch)" in log
    assert "Fetching submodule my-roles/shared" in log
    assert "- extracting fetched to" in log and "was installed successfully" in log


def test_requirements_are_cached_by_content_until_a_reinstall(server, repo):
    use_role = {"hosts": "web", "tasks": [{"import_role": {"name": "fetched"}}]}
    repo.git.push({"README": "A new commit, with the same requirements."})

    cached = server.run(project=repo.name, **use_role)
    repo.role.push({"tasks/main.yml": says("newer role")})
    expect(server.post(f"/projects/{repo.name}/sync", json={"reinstall": True}), 200)
    renewed = server.run(project=repo.name, **use_role)

    assert cached.returned("msg") == ["fetched role"]
    assert "Using the cached roles and collections" in cached.log()
    assert "ansible-galaxy" not in cached.log()
    assert renewed.returned("msg") == ["newer role"]


@pytest.mark.parametrize(
    ("requirements", "cause"),
    [
        ("roles: [", "requirements.yml is not valid YAML"),
        (
            "[{name: x, scm: git, src: '--upload-pack=true'}]",
            "cannot give git the option --upload-pack",
        ),
    ],
)
def test_bad_requirements_fail_the_run_with_the_cause(
    server, save_project, tmp_path, requirements, cause
):
    name = save_project(git_url=Repository(tmp_path / "r", {"requirements.yml": requirements}).url)

    run = server.run(project=name, module="ping", hosts="localhost")

    assert run.outcome == ("error", "bad_project")
    assert cause in run["message"]
