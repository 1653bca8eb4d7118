"""What a run does to real SSH hosts is what a terminal does."""

import os
import stat
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.machine import BIN, clean_environment
from tests.support.sshd import USER, Sshd
from tests.support.waiting import wait_for

DEPLOY = {
    "site.yml": """- hosts: all
  gather_facts: false
  serial: 1
  vars: {own: "{{ top }}/{{ inventory_hostname }}"}
  handlers: [{name: restart, shell: "echo once >> {{ own }}/restarts"}]
  tasks:
    - file: {path: "{{ own }}/conf.d", state: directory, mode: "0750"}
    - template: {src: app.j2, dest: "{{ own }}/conf.d/{{ item }}", mode: "0640"}
      loop: [a b, "é"]
      notify: restart
    - copy: {src: tree/, dest: "{{ own }}/tree", mode: preserve}
    - block: [{command: "false"}]
      rescue: [{shell: "umask > {{ own }}/umask; cat > {{ own }}/in", args: {stdin: "a\\nb"}}]
    - script: tree/run.sh {{ own }}/by-script
    - file: {src: tree/run.sh, dest: "{{ own }}/link", state: link}
""",
    "templates/app.j2": "{{ inventory_hostname }} {{ item }} {{ [1, '2'] }}\r\n",
    "tree/run.sh": '#!/bin/sh\necho "$0" | grep -c run.sh > "$1"\n',
    "tree/.binary": bytes(range(256)),
}
# It acts as sudo does with `requiretty`, and notes each call.
SUDO = """#!/bin/sh
if [ -e "$0.requiretty" ] && ! (: </dev/tty) 2>/dev/null; then
    echo refused >> "$0.log"; echo "sudo: sorry, you must have a tty to run sudo" >&2; exit 1
fi
echo allowed >> "$0.log"
while [ "$1" != /bin/sh ]; do shift; done
"$@"
"""


def left_in(top):
    def state(path):
        content = os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()
        return stat.filemode(path.lstat().st_mode), content

    return {str(path.relative_to(top)): state(path) for path in top.rglob("*")}


@pytest.fixture
def becoming(sshd, tmp_path):
    write_files(tmp_path, {"sudo": SUDO})
    more = f" ansible_become=true ansible_become_user=nobody ansible_become_exe={tmp_path}/sudo"
    return sshd.ini_line("web1").strip() + more + " ansible_shell_allow_world_readable_temp=true\n"


def is_running(pid_file):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
def test_a_run_leaves_the_files_that_the_terminal_leaves(server, save_project, sshd, tmp_path):
    hosts = sshd.ini_line("web1") + sshd.ini_line("web2")
    repository = Repository(tmp_path / "r", DEPLOY | {"hosts.ini": hosts})
    env = clean_environment() | {"HOME": str(tmp_path), "ANSIBLE_HOST_KEY_CHECKING": "False"}
    env["ANSIBLE_SSH_ARGS"] = "-o UserKnownHostsFile=/dev/null"
    request = {"playbook": "site.yml", "inventory_paths": "hosts.ini"}

    project = save_project(git_url=repository.url)
    run = server.start(project=project, extra_vars={"top": f"{tmp_path}/ours"}, **request)
    command = [BIN / "ansible-playbook", "-i", "hosts.ini", f"-etop={tmp_path}/theirs", "site.yml"]
    subprocess.run(command, cwd=repository.work, env=env, stdin=subprocess.DEVNULL, check=True)

    assert run.wait()["status"] == "successful", run.log()
    assert left_in(tmp_path / "ours") == left_in(tmp_path / "theirs")
    assert len(left_in(tmp_path / "ours")) == 24


@pytest.mark.parametrize(
    "way", ["cancel", "become", pytest.param("timeout", marks=pytest.mark.slow)]
)
def test_a_stop_ends_the_command_but_no_async_job_or_daemon(
    server, sshd, becoming, gate, tmp_path, way
):
    def noted(name):
        return f"echo $$ > {tmp_path}/{name}; {gate.command}"

    tasks = [
        {"shell": noted("job"), "async": 200, "poll": 0},
        {"shell": f"setsid sh -c '{noted('daemon')}' >/dev/null 2>&1 &"},
        {"shell": noted("command")},
    ]
    hosts = becoming if way == "become" else sshd.ini_line("web1")
    more = {"timeout": 20} if way == "timeout" else {}
    run = server.start(hosts="web1", inventory_text=hosts, tasks=tasks, **more)
    wait_for(lambda: (tmp_path / "command").exists() and (tmp_path / "command").read_text(), "it")

    if way != "timeout":
        expect(run.post("cancel"), 202)

    assert run.wait()["status"] == ("timeout" if way == "timeout" else "canceled")
    wait_for(lambda: not is_running(tmp_path / "command"), "the command to end")
    assert is_running(tmp_path / "job") and is_running(tmp_path / "daemon")


def test_a_sudo_that_needs_a_terminal_gets_one_and_is_asked_once(server, becoming, tmp_path):
    (tmp_path / "sudo.requiretty").touch()
    tasks = [{"shell": f"echo {word} >> {tmp_path}/done"} for word in ("one", "two")]

    run = server.run(hosts="web1", inventory_text=becoming, tasks=tasks)

    assert run["status"] == "successful", run.log()
    assert (tmp_path / "done").read_text() == "one\ntwo\n"
    assert (tmp_path / "sudo.log").read_text().split() == ["refused", "allowed", "allowed"]


def test_a_plays_remote_user_wins_over_the_credentials(server, sshd):
    host = sshd.ini_line("web1").replace(f"ansible_user={USER} ", "")
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"raw": "true"}]}

    def status(username, **keywords):
        credential = {"username": username}
        return server.run(plays=[play | keywords], inventory_text=host, credential=credential)[
            "status"
        ]

    assert status("no-such-user", remote_user=USER) == "successful"
    assert status("no-such-user") == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["linear", "mitogen"])
def test_reset_connection_logs_in_again(server, tmp_path, strategy):
    tasks = [{"ping": None}, {"meta": "reset_connection"}, {"ping": None}]
    with Sshd(tmp_path) as own:
        run = server.run(
            hosts="web1", inventory_text=own.ini_line("web1"), tasks=tasks, strategy=strategy
        )

        assert (run["status"], own.logins()) == ("successful", 2), run.log()


def test_a_timed_pause_shows_its_text(server):
    run = server.run(hosts="localhost", tasks=[{"pause": {"seconds": 1, "prompt": "Draining"}}])

    assert run["status"] == "successful" and "Draining" in run.log()
