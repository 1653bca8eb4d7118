"""The manual's table of differences from the terminal, and a test for each of its rows."""

import re

import pytest

from tests.support.git import Repository, role_repository
from tests.support.machine import ROOT
from webapp.engine.remote.remote_job import for_a_node
from webapp.rundir.job import Login, Source

TEST_OF_ROW = {
    "settings that a server cannot follow": "test_a_setting_wins_or_the_log_says_why_not",
    "a project's own ssh configuration": "test_the_file_applies_however_it_is_named",
    "network devices": "test_network_cli_learns_a_new_key_refuses_a_changed_one_and_logs_in",
    "pipelining and forks": "test_pipelining_and_more_forks_are_defaults_that_a_project_can_change",
    "an inventory that cannot be read": "test_a_stray_file_in_an_inventory_folder_is_named",
    "a run that does nothing": "test_a_run_that_did_nothing_is_never_successful",
    "output that is not UTF-8": "test_odd_bytes_and_forged_markers_stay_output",
    "`extra_vars`": "test_extra_vars_and_literal_args_are_data",
    "prompts": "test_prompts_wait_for_their_answers",
    "secrets in the output": "test_what_ansible_decrypts_is_masked_also_in_a_fork",
    "an answer that names `localhost`": "test_nor_does_the_answer_to_a_prompt",
    "files that a run writes in its checkout": "test_what_a_run_writes_in_its_checkout_is_gone",
    "a path that leaves the project": "test_a_wrong_path_is_named",
    "a submodule on the server's own disk": "test_a_submodule_elsewhere_gets_no_token",
    "a Git LFS file that cannot be fetched": "test_an_lfs_file_is_fetched_or_the_run_fails",
    "a [working tree](../guides/working-trees.md)": (
        "test_an_ignored_file_is_sent_only_if_it_is_named"
    ),
    "Python libraries": "test_without_it_nothing_changes_and_the_run_says_what_to_set",
    "an inventory from another project": "test_another_projects_inventory_brings_no_runtime",
    "an Ansible that a task starts": "test_a_task_gets_the_paths_to_the_requirements",
    "a large history on a node": "test_a_node_gets_no_large_history",
    "a private git requirement on a node": "test_a_node_gets_the_env_but_no_login",
    "the sandbox": "test_a_playbook_cannot_reach_the_servers_files_or_another_runs",
}


@pytest.fixture
def project_with(save_project, tmp_path):
    return lambda files, **more: save_project(git_url=Repository(tmp_path / "r", files).url, **more)


def test_each_row_has_a_test():
    section = (
        (ROOT / "docs/reference/projects.md")
        .read_text()
        .split("## Differences from the terminal")[1]
    )
    _heading, *rows = re.findall(r"^\| (.*?) \|", section.partition("\n## ")[0], re.MULTILINE)
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))

    assert rows == list(TEST_OF_ROW)
    assert [name for name in TEST_OF_ROW.values() if f"\ndef {name}" not in tests] == []


def test_what_a_run_writes_in_its_checkout_is_gone(server, project_with):
    request = {"module": "raw", "args": "ls; touch report", "hosts": "localhost"}

    first = server.run(project=project_with({"README": ""}), **request)

    assert first["status"] == "successful"
    assert first.rerun().returned("stdout_lines") == [["README", "playdeck-playbook.yml"]]


def test_another_projects_inventory_brings_no_runtime(server, project_with):
    files = {"infra/hosts": "web1\n", "infra/pip.txt": "this cannot be installed"}
    name = project_with(files, directory="infra", python_requirements="pip.txt")
    server.save(f"/inventories/{name}", project=name, path="hosts")

    run = server.run(project="default", inventory=name, module="debug", hosts="all")

    assert (run["status"], list(run["recap"])) == ("successful", ["web1"])


@pytest.mark.slow
def test_a_task_gets_the_paths_to_the_requirements(server, project_with, tmp_path):
    role = role_repository(tmp_path / "role", "- debug:\n")
    name = project_with({"requirements.yml": f"- {{src: 'git+{role.url}', name: fetched}}"})

    run = server.run(
        project=name, hosts="localhost", module="raw", args="env; ansible-galaxy role list"
    )

    (printed,) = run.returned("stdout")
    added = set(re.findall(r"^ANSIBLE_\w+", printed, re.MULTILINE)) - server.env.keys()
    assert added == {"ANSIBLE_ROLES_PATH"} and "- fetched" in printed


def test_a_node_gets_the_env_but_no_login():
    login, env = Login(password="token", ssh_key="key"), {"INDEX_TOKEN": "for-the-index"}
    source = Source("ops", "cache", login=login, env=env, secrets=["token", "key", "for-the-index"])
    assert (for_a_node(source).env, for_a_node(source).secrets) == ({}, [])

    source.python_requirements = "requirements.txt"

    sent = for_a_node(source)
    assert (sent.login, sent.env, sent.secrets) == (Login(), env, ["for-the-index"])
