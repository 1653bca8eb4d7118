import json
import os
import pty
import signal
import socket
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.support.buttons import new_template, unique
from tests.support.client import Run
from tests.support.git import vaulted, write_files
from tests.support.machine import CASES, free_port
from tests.support.receiver import Receiver
from tests.support.shell import Shell, finished
from tests.support.users import new_token


def run_named(server, stderr):
    return Run(server, {"id": int(stderr.split()[1].rstrip(":"))}).refresh()


@pytest.fixture
def shell(server, tmp_path):
    return Shell(tmp_path, server.url, server.token)


@contextmanager
def bad_line(port, cuts):
    """A relay to a port that drops connection number N after `cuts[N]` bytes of the answer."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay(near, left):
        with near, socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            threading.Thread(target=pass_on, args=(near, far), daemon=True).start()
            while data := far.recv(1 << 16):
                near.sendall(data[:left])
                if (left := left - len(data)) <= 0:
                    break
            near.shutdown(socket.SHUT_RDWR)

    def pass_on(near, far):
        with suppress(OSError):
            while data := near.recv(1 << 16):
                far.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                left = cuts.pop(0) if cuts else 1 << 30
                threading.Thread(target=relay, args=(near, left), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def test_a_playbook_runs_with_the_flags_of_ansible_playbook(server, shell):
    locked = vaulted("opened", "open sesame").replace("\n", "\n      ")
    playbook = f"""
- hosts: all
  gather_facts: false
  vars:
    locked: !vault |
      {locked}
  tasks:
    - {{debug: {{msg: "{{{{ [a, b, c, d, locked | upper, ansible_check_mode] }}}}"}}, tags: wanted}}
    - fail:
"""
    files = {"site.yml": playbook, "hosts": "one\ntwo\n", "v.yml": "c: 3", "pw": "open sesame\n"}
    write_files(shell.folder, files)

    done = shell(
        *("run", "site.yml", "-i", "hosts", "-l", "two", "-t", "wanted", "-C", "-u", "me"),
        *("-e", "a=007 b='two words'", "-e", "@v.yml", "-e", '{"d": false}'),
        *("--vault-password-file", "pw"),
    )

    run = run_named(server, done.stderr)
    assert (done.returncode, done.stdout, run["name"]) == (0, run.log(), "site.yml")
    assert run.returned("msg") == [["007", "two words", 3, False, "OPENED", True]]
    assert done.stderr.endswith(f"run {run['id']}: successful\n")


def test_only_a_successful_run_exits_with_zero(server, shell):
    done = shell("run", "all", "-i", "a,b", "-m", "fail", "-a", "msg=broken")

    run = run_named(server, done.stderr)
    assert (done.returncode, sorted(run["recap"])) == (1, ["a", "b"])
    assert "failed (hosts_failed)" in done.stderr
    for flags, code in (([], 0), (["-f"], 1)):
        again = shell("logs", *flags, run["id"])
        assert (again.returncode, again.stdout) == (code, done.stdout)


def test_dropped_connections_lose_and_repeat_nothing(server, shell):
    say = {"hosts": "localhost", "tasks": [{"debug": {"msg": "é"}, "with_sequence": "count=30"}]}
    name = new_template(server, say)
    cuts = [0, 700, 1500, 3001, 3002]

    with bad_line(server.port, cuts) as url:
        done = shell("run", "--template", name, "--url", url)

    (run,) = server.all_of("/runs", template=name)
    assert (cuts, done.returncode, done.stdout) == ([], 0, Run(server, run).log())


def test_a_token_for_one_template_answers_its_survey_by_type(server, shell):
    survey = [{"name": "a"}, {"name": "b", "type": "integer"}, {"name": "c", "type": "boolean"}]
    name = new_template(server, survey=survey, approval=True)
    shell.env["PLAYDECK_TOKEN"] = new_token(server, "admin", templates=[name]).token

    run_id = int(shell("run", "--template", name, "-e", "a=007 b=007 c=no", "-d").stdout)

    (listed,) = map(json.loads, shell("ls", "--json").stdout.splitlines())
    assert listed["request"]["extra_vars"] == {"a": "007", "b": 7, "c": False}
    assert shell("cancel", run_id).returncode == 0
    assert shell("ls").stdout.splitlines()[1].split()[:2] == [str(run_id), "canceled"]
    assert shell("logs", "-f", run_id).returncode == 1
    again = shell("cancel", run_id)
    assert (again.returncode, "has ended already" in again.stderr) == (2, True)


def test_ctrl_c_cancels_the_run(server, shell):
    process = shell.start("run", "--template", new_template(server, approval=True))
    first_line = process.stderr.readline()

    process.send_signal(signal.SIGINT)

    assert (finished(process).returncode, "waits for approval" in first_line) == (130, True)
    assert run_named(server, first_line).wait().outcome == ("canceled", "user")


def test_a_prompt_is_answered_at_the_terminal(server, shell):
    keyboard, terminal = pty.openpty()
    process = shell.start("run", "localhost", "-m", "pause", "-a", "prompt=Name", stdin=terminal)

    os.write(keyboard, b"typed\n")

    done = finished(process)
    os.close(keyboard)
    os.close(terminal)
    assert run_named(server, done.stderr).returned("user_input") == ["typed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.yml"], "There is no file missing.yml"),
        (["all", "-a", "id", "--limit", ""], "Name at least one host"),
        (["all", "-a", "id", "-e", "a=two words"], "Quote a value"),
        (["all", "-a", "id", "-i", unique("missing")], "There is no inventory"),
        (["all", "-a", "id", "--url", "127.0.0.1"], "whole address"),
    ],
    ids=range(5),
)
def test_a_wrong_request_says_why(shell, arguments, message):
    done = shell("run", *arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_an_inventory_is_not_sent_without_the_variables_beside_it(shell, tmp_path):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "hosts").write_text("web1\n")

    done = shell("run", "all", "-m", "debug", "-i", str(tmp_path / "hosts"))

    assert (done.returncode, "group_vars" in done.stderr) == (2, True)


def test_a_server_that_is_not_there_is_named(shell):
    url = f"http://127.0.0.1:{free_port()}"

    for arguments in (["run", "all", "-m", "ping"], ["logs", "-f", 1, "--reconnect", 0.2]):
        done = shell(*arguments, "--url", url)
        assert (done.returncode, f"{url} cannot be reached" in done.stderr) == (3, True)


def test_the_token_goes_only_where_it_was_meant_to(server, shell):
    with Receiver(status=302) as other:
        assert "redirects to" in shell("ls", "--url", other.url).stderr
        del shell.env["PLAYDECK_TOKEN"], shell.env["PLAYDECK_URL"]
        shell.env |= {name: server.env[name] for name in ("PLAYDECK_INSTANCE", "PLAYDECK_BIND")}

        assert "There is no token" in shell("ls", "--url", other.url).stderr
        assert shell("ls").returncode == 0
        assert len(other.received) == 1


def test_the_client_loads_nothing_of_the_server():
    code = "import sys, webapp.cli as c; c.main.get_command(None, 'run'); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert "click" in loaded.split()
    assert {"flask", "sqlalchemy", "pydantic", "yaml"}.isdisjoint(loaded.split())


def test_files_of_variables_keep_their_types_their_vaults_and_their_order(shell):
    inline = textwrap.indent(vaulted("inline-value", "sesame"), "  ")
    typed = "ports: {80: http}\nday: 2030-01-02\nraw: !unsafe '{{ 1 }}'\nzip: '007'\nlast: file\n"
    files = {
        "typed.yml": f"{typed}text: '{{{{ 2 }}}}'\ninline: !vault |\n{inline}",
        "vault.yml": vaulted("whole: whole-file-value\n", "sesame"),
        "templated.yml": "both: '{{ first }}-{{ last }}'\n",
        "password": "sesame\n",
        "broken.yml": "a: 1\nb: hush: hush\n",
    }
    write_files(shell.folder, files)
    shown = "ports[80], day.year, raw, text, zip, inline | length, whole | length, both"
    run = ["run", "localhost", "-m", "debug", "-a", f"msg={{{{ [{shown}] | join('|') }}}}"]
    options = ["-e", "first=1 last=option", "-e", "@typed.yml", "-e", "@vault.yml"]
    options += ["--vars-file", "templated.yml", "--vault-password-file", "password"]

    done, refused = shell(*run, *options), shell(*run, "-e", "@broken.yml")

    assert "http|2030|{{ 1 }}|{{ 2 }}|007|12|16|1-file" in done.stdout, done.stdout + done.stderr
    assert "use --vars-file" in done.stderr
    assert "broken.yml, line 2," in refused.stderr and "hush" not in refused.stderr


def test_a_projects_own_inventories_and_variables(shell, save_project):
    project = save_project(path=str(CASES / "layered"))
    options = ["--inventory-path", "common.yml", "--inventory-path", "staging.ini"]
    options += ["--vars-file", "vars/release.yml", "--force-handlers", "--flush-cache"]

    assert "common-east-1.10" in shell("run", "site.yml", "--project", project, *options).stdout
