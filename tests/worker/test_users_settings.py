"""What a user sets wins, or the log says why not."""

import pytest

from tests.support.git import write_files
from tests.support.requests import local_hosts


@pytest.fixture
def run_with(server, save_project, tmp_path):
    def run(files, **request):
        return server.run(project=save_project(path=str(write_files(tmp_path, files))), **request)

    return run


def shows(*settings):
    lookups = " ".join(f"{{{{ lookup('config', '{name}') }}}}" for name in settings)
    return {"hosts": "localhost", "module": "debug", "args": {"msg": lookups}}


def test_a_setting_wins_or_the_log_says_why_not(run_with):
    config = (
        "[defaults]\nhost_key_checking = False\nask_pass = True\nask_vault_pass = False\n"
        "local_tmp = .tmp\nlocalhost_warning = True\nretry_files_enabled = True\nnocolor = 1\n"
        "[ssh_connection]\ncontrol_path = /tmp/%%h\n"
    )

    run = run_with(
        {"ansible.cfg": config},
        **shows("HOST_KEY_CHECKING", "LOCALHOST_WARNING", "RETRY_FILES_ENABLED"),
    )

    assert run.returned("msg") == ["True True True"]
    assert not any("\x1b[" in each.get("text", "") for each in run.events())
    unused = [line.split("`")[1] for line in run.log().splitlines() if " is not used: " in line]
    assert unused == ["host_key_checking", "ask_pass", "local_tmp", "control_path"]


def test_a_credentials_variables_win_and_reach_tasks(run_with):
    files = {"ansible.cfg": "[defaults]\ntimeout = 11\n", "other.cfg": "[defaults]\ntimeout = 12\n"}
    env = {"ANSIBLE_CONFIG": "other.cfg", "ANSIBLE_HOST_KEY_CHECKING": "False"}
    message = shows("DEFAULT_TIMEOUT", "HOST_KEY_CHECKING")["args"]
    tasks = [{"debug": message}, {"raw": 'test "$ANSIBLE_CONFIG$ANSIBLE_NOCOWS" = other.cfg'}]

    run = run_with(files, hosts="localhost", tasks=tasks, credential={"env": env})

    assert (run["status"], run.returned("msg")[0]) == ("successful", "12 False")
    assert "is not used" not in run.log()


def test_a_stray_file_in_an_inventory_folder_is_named_with_the_way_to_ignore_it(run_with):
    files = {"hosts/web": "web1\n", "hosts/NOTES": "Ask Ana first.\n"}
    request = {"hosts": "all", "module": "debug", "inventory_paths": "hosts"}

    refused = run_with(files, **request)
    advised = refused["message"].split("`")[1]
    ignored = run_with({"ansible.cfg": f"[defaults]\n{advised}\n"}, **request)

    assert refused.outcome == ("error", "bad_inventory")
    assert refused["message"].startswith("hosts/NOTES is in an inventory's folder")
    assert list(ignored["recap"]) == ["web1"]


@pytest.mark.parametrize("setting", ["callback_result_format = yaml", "stdout_callback = minimal"])
def test_an_adhoc_run_prints_each_result_once(run_with, setting):
    tasks = [
        {"debug": {"msg": "said"}},
        {"set_fact": {"word": "stored"}},
        {"name": "Run", "raw": "echo printed"},
    ]

    log = run_with(
        {"ansible.cfg": f"[defaults]\n{setting}\n"},
        hosts="all",
        tasks=tasks,
        inventory=local_hosts("a"),
    ).log()

    assert [log.count(word) for word in ("said", "stored", "printed")] == [1, 1, 1], log
    assert ("word: stored" in log) == ("yaml" in setting)


def test_vault_ids_that_a_credential_gives_are_neither_missed_nor_asked_for(run_with):
    config = "[defaults]\nvault_identity_list = prod@~/.prod, dev@prompt, lab@.lab\n"
    credential = {"vault_passwords": {"prod": "first-password", "dev": "second-password"}}

    run = run_with(
        {"ansible.cfg": config}, module="debug", hosts="localhost", credential=credential
    )

    assert run["status"] == "successful"
    assert "(lab)" in run.log() and "(prod)" not in run.log()
