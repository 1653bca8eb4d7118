"""What a run reads from a project's own files, and what it leaves there."""

import json

import pytest

from tests.support.git import Repository, vaulted, write_files

WRITES = """
- hosts: localhost
  gather_facts: false
  tasks:
    - raw: git -C {{ playbook_dir }} status --porcelain
    - debug: {msg: "{{ lookup('password', 'generated.txt') | length }}"}
"""
NOTHING = {"module": "debug", "hosts": "localhost"}


@pytest.fixture
def folder(tmp_path):
    return Repository(tmp_path / "r", {"site.yml": WRITES, "ansible.cfg": "[defaults]\r\n"}).work


def test_a_run_sees_a_clean_folder_and_what_it_writes_stays(server, save_project, folder):
    name = save_project(path=str(folder))

    run = server.run(project=name, playbook="site.yml")

    assert (run["status"], run.returned("stdout")[0]) == ("successful", "")
    assert (folder / "generated.txt").is_file() and "Not kept" not in run.log()

    assert server.run(project=name, **NOTHING)["status"] == "successful"
    kept = {".git", "site.yml", "ansible.cfg", "generated.txt"}
    assert {each.name for each in folder.iterdir()} == kept


@pytest.mark.parametrize("config", ["[defaults]\n", "\ufeff[defaults]\n"])
@pytest.mark.parametrize("request_has", ["playbook", "tasks", "module"])
def test_every_kind_of_run_is_in_the_folder(server, save_project, tmp_path, config, request_has):
    task = {"shell": "touch beside"}
    site = json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}])
    folder = write_files(tmp_path / "ops", {"site.yml": site, "ansible.cfg": config})
    request = {
        "playbook": {"playbook": "site.yml"},
        "tasks": {"hosts": "localhost", "tasks": [task]},
        "module": {"hosts": "localhost", "module": "shell", "args": task["shell"]},
    }[request_has]

    run = server.run(project=save_project(path=str(folder)), **request)

    assert (run["status"], run["message"]) == ("successful", None)
    assert {each.name for each in folder.iterdir()} == {"site.yml", "ansible.cfg", "beside"}


def test_a_byte_order_mark_leaves_the_settings_paths_in_the_folder(server, save_project, tmp_path):
    config = "\ufeff[defaults]\r\ninventory = hosts, ./more\r\nlog_path = run.log\r\n"
    write_files(tmp_path, {"ansible.cfg": config, "hosts": "web1\n", "more": "web2\n"})
    request = {"module": "debug", "args": {"msg": "{{ inventory_dir }}"}, "hosts": "all"}

    run = server.run(project=save_project(path=str(tmp_path)), **request)

    assert run.returned("msg") == [str(tmp_path)] * 2 and (tmp_path / "run.log").is_file()


def test_crlf_in_the_settings_leaves_a_checkout_clean(server, save_project, folder):
    run = server.run(project=save_project(git_url=f"{folder}.git"), playbook="site.yml")

    assert (run["status"], run.returned("stdout")[0]) == ("successful", "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: 1\nb: [", "vars.yml"), ("- a\n", "vars.yml"), (None, "vault secrets")],
)
def test_a_bad_file_of_variables_is_not_blamed_on_the_inventory(
    server, save_project, tmp_path, text, cause
):
    files = {"vars.yml": text or vaulted("a: 1", "unknown"), "staging/hosts": "web1\n"}
    name = save_project(path=str(write_files(tmp_path, files)))

    run = server.run(project=name, inventory_paths="staging", vars_files="vars.yml", **NOTHING)

    assert run["message"].startswith("A file of variables cannot be read.")
    assert cause in run["message"] and "inventory" not in run["message"]


def test_a_missing_vault_password_file_comes_with_the_way_out(server, save_project, tmp_path):
    files = {"ansible.cfg": "[defaults]\nvault_password_file = .vault_pass\n"}

    run = server.run(project=save_project(path=str(write_files(tmp_path, files))), **NOTHING)

    assert ".vault_pass was not found" in run["message"] and "`vault_passwords`" in run["message"]


def test_a_credentials_time_zone_holds_in_templates(server):
    args = {"msg": "{{ '%H' | strftime(0) }} o'clock"}

    run = server.run(args=args, credential={"env": {"TZ": "JST-9"}}, **NOTHING)

    assert run.returned("msg") == ["09 o'clock"]
