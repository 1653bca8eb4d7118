"""Runs start from a fork server, and owe it nothing."""

import os
from pathlib import Path

import ansible
import pytest
import yaml

from tests.support.client import expect
from tests.support.git import Repository, vaulted, write_files
from tests.support.machine import is_alive
from tests.support.release import put_todays_code_in
from tests.support.waiting import wait_for
from webapp.rundir.job import Job
from webapp.worker.forking.specification import SECTIONS, specify

IS_FORKED = "{{ lookup('file', '/proc/self/cmdline') is search('fork_server') }}"
ASK_IF_FORKED = {"hosts": "localhost", "module": "debug", "args": {"msg": IS_FORKED}}
OWN_ACTION = """from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"msg": "the role's own"}
"""
OWN_FILTER = "class FilterModule:\n    filters = lambda _: {'basename': str.upper}\n"
OWN_LOOKUP = """DOCUMENTATION = "{name: env, options: {own: {default: the project has its own}}}"
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        self.set_options()
        return [self.get_option("own")]
"""


def says(*messages):
    return {"hosts": "localhost", "tasks": [{"debug": {"msg": each}} for each in messages]}


def fork_servers(server):
    return set(server.processes("playdeck-forks"))


def with_config(server, folder, name, text):
    server.save(f"/projects/{name}", path=str(write_files(folder / name, {"ansible.cfg": text})))
    return name


def test_a_projects_and_a_roles_plugins_win_and_do_not_reach_the_next_run(
    server, save_project, tmp_path
):
    files = {
        "lookup_plugins/env.py": OWN_LOOKUP,
        "filter_plugins/own.py": OWN_FILTER,
        "roles/own/action_plugins/fail.py": OWN_ACTION,
        "roles/own/tasks/main.yml": "- fail:\n",
    }
    request = says(IS_FORKED, "{{ lookup('env', 'HOME') }}", "{{ 'a/b' | basename }}")
    with_role = {"tasks": [*request["tasks"], {"import_role": {"name": "own"}}]}

    own = server.run(
        project=save_project(path=str(write_files(tmp_path, files))), **request | with_role
    )
    plain = server.run(**request)

    assert [each for each in own.returned("msg") if each] == [
        True,
        "the project has its own",
        "A/B",
        "the role's own",
    ]
    assert plain.returned("msg") == [True, server.env["HOME"], "b"]


def test_nothing_else_passes_from_one_run_to_the_next(server):
    secret = {"__ansible_vault": vaulted("a-word-from-a-vault", "sesame")}
    credential = {"env": {"ONLY_FIRST": "first-value"}, "vault_passwords": {"default": "sesame"}}
    request = says(
        IS_FORKED,
        "{{ 1000000000000 | random }}",
        "{{ lookup('config', 'DEFAULT_LOCAL_TMP') }}",
        "{{ lookup('env', 'ONLY_FIRST') }}/{{ word | default('a-word-from-a-vault') }}",
    )

    runs = [
        server.run(**request, extra_vars={"word": secret}, credential=credential),
        server.run(**request),
    ]

    first, second = (run.returned("msg") for run in runs)
    assert (first[0], first[3]) == (True, "********/********")
    assert (second[0], second[3]) == (True, "/a-word-from-a-vault")
    assert first[1] != second[1] and first[2] != second[2] and not os.path.exists(first[2])
    assert len({each["task_id"] for run in runs for each in run.results()}) == 8


@pytest.mark.slow
def test_each_run_gets_its_own_paths_from_one_fork_server(new_server, tmp_path):
    server = new_server().up()
    config = "[defaults]\ninventory = hosts\nroles_path = ../own\nlibrary = modules\n"
    config += (
        "log_path = run.log\nprivate_key_file = key\n[galaxy_server.a]\ntoken = galaxy-token\n"
    )
    files = {"infra/ansible.cfg": config, "infra/hosts": "one ansible_connection=local\n"}
    files["own/r/tasks/main.yml"] = "- debug: {msg: '{{ inventory_hostname }}'}\n"
    files["infra/modules/own.sh"] = '#!/bin/sh\necho \'{"msg": "own module"}\'\n'
    repository = Repository(tmp_path / "r", files)
    server.save("/projects/p", git_url=repository.url, directory="infra")
    shown = [
        IS_FORKED,
        "{{ lookup('file', 'run.log') | regex_findall('PLAY .') | length | string }}",
    ]
    shown.append("{{ ansible_ssh_private_key_file == playbook_dir ~ '/key' }}")
    tasks = [{"import_role": {"name": "r"}}, {"own": None}, {"debug": {"msg": shown}}]

    first = server.run(project="p", hosts="all", tasks=tasks)
    serving = fork_servers(server)
    repository.push({"infra/hosts": "two ansible_connection=local\n"})
    second = server.run(project="p", hosts="all", tasks=tasks)

    assert first.returned("msg") == ["one", "own module", [True, "1", True]], first.log()
    assert second.returned("msg") == ["two", "own module", [True, "1", True]]
    assert fork_servers(server) == serving and len(serving) == 2


def test_a_fork_server_is_told_no_secret(tmp_path):
    text = "[defaults]\nforks = 3\n[galaxy_server.a]\ntoken = galaxy-token\n[tags]\nrun = a\n"
    env = {"ANSIBLE_CONFIG": str(write_files(tmp_path, {"ansible.cfg": text}) / "ansible.cfg")}

    def wanted(**of_credential):
        return specify("python", env | of_credential, Job("", env=of_credential), [tmp_path])

    assert wanted().config == "[defaults]\nforks = 3\n[tags]\nrun = a\n"
    assert wanted(API_TOKEN="a-token") == wanted()
    assert wanted(ANSIBLE_HASHI_VAULT_TOKEN="a-token") is None


def test_it_gets_every_section_that_ansible_reads_at_import():
    settings = yaml.safe_load((Path(ansible.__file__).parent / "config/base.yml").read_text())

    assert {
        each["section"] for one in settings.values() for each in one.get("ini") or []
    } <= SECTIONS


@pytest.mark.parametrize(
    ("config", "cause"),
    [("[defaults]\nforks = many\n", "many"), ("[other]\na = 1\na = 2\n", "already exists")],
)
def test_a_bad_configuration_is_named(server, save_project, tmp_path, config, cause):
    project = save_project(path=str(write_files(tmp_path, {"ansible.cfg": config})))

    for run in (server.run(project=project, **ASK_IF_FORKED) for _ in range(2)):
        assert run.outcome == ("error", "bad_project")
        assert cause in run["message"]


@pytest.mark.slow
def test_they_are_bounded_follow_the_configuration_and_end_when_unused(new_server, tmp_path):
    server = new_server(fork_servers=2).up()
    request = says(IS_FORKED, "t={{ lookup('config', 'DEFAULT_TIMEOUT') }}")

    for seconds in (11, 12):
        name = with_config(server, tmp_path, "p", f"[defaults]\ntimeout = {seconds}\n")
        assert server.run(project=name, **request).returned("msg") == [True, f"t={seconds}"]
    assert len(fork_servers(server)) == 2

    server.restart(fork_server_idle=1)
    server.run(project=name, **request)
    (last,) = wait_for(lambda: len(found := fork_servers(server)) == 1 and found, "one to end")
    server.run(project=name, **request)
    assert fork_servers(server) == {last}


@pytest.mark.slow
def test_when_one_dies_its_runs_go_on_and_new_ones_start_cold(new_server, gate):
    server = new_server().up()
    going_on, to_cancel = (
        server.start(hosts="localhost", tasks=[gate.module_task]) for _ in range(2)
    )
    wait_for(lambda: len(server.processes("[ -e")) >= 2, "both tasks")
    for each in (*fork_servers(server), *server.processes("playdeck-keeper")):
        each.kill()

    assert server.run(**ASK_IF_FORKED).returned("msg") == [False]
    before = server.processes("[ -e")
    expect(to_cancel.post("cancel"), 202)
    assert to_cancel.wait()["status"] == "canceled"
    assert 0 < sum(map(is_alive, before)) < len(before)
    gate.open()
    assert going_on.wait()["status"] == "successful"
    wait_for(lambda: server.run(**ASK_IF_FORKED).returned("msg") == [True], "a new fork server")

    server.processes("worker_server")[0].kill()
    assert server.run(**ASK_IF_FORKED)["status"] == "successful"
    wait_for(lambda: len(fork_servers(server)) == 1, "its fork server to be replaced")


@pytest.mark.slow
def test_changed_code_is_loaded_anew(new_server, tmp_path):
    code = put_todays_code_in(tmp_path / "code")
    server = new_server(env={"PYTHONPATH": str(code)}).up(cwd=tmp_path)
    assert server.run(**ASK_IF_FORKED).returned("msg") == [True]

    for name, words in (
        ("worker/verdict.py", "No task ran."),
        ("worker/inside/reporter.py", '"play": '),
    ):
        path = code / "webapp" / name
        path.write_text(
            path.read_text().replace(words, words + ('"New " + ' if '"' in words else " New."))
        )
    run = server.run(**ASK_IF_FORKED, tags="none")

    assert run["message"].startswith("No task ran. New.")
    assert run.events("play")[0]["play"] == "New localhost"


@pytest.mark.slow
@pytest.mark.slow
def test_a_setting_turns_them_off(new_server):
    server = new_server(fork_servers=0).up()

    assert server.run(**ASK_IF_FORKED).returned("msg") == [False]
    assert not server.processes("worker_server")
