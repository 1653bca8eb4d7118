import json
import subprocess

import pytest

from tests.support.ansible_version import needs_module_cache
from tests.support.client import Run, expect, parse_events
from tests.support.machine import BIN, SAMPLES, clean_environment, program
from tests.support.requests import local_hosts
from tests.support.sshd import USER

DEBUG = {"module": "debug", "hosts": "localhost"}


def curl(server, *arguments, query="wait=90"):
    command = [program("curl"), "-sS", "-H", f"Authorization: Bearer {server.token}", *arguments]
    command.append(f"{server.url}/api/v1/runs?{query}")
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment())


def curl_run(server, *arguments):
    return Run(server, json.loads(curl(server, *arguments).stdout))


def test_a_run_is_accepted_at_once_and_its_first_result_is_seen_live(server, gate):
    tasks = [{"command": "echo first"}, gate.task]
    accepted = server.post("/runs", json={"hosts": "localhost", "tasks": tasks})
    run = Run(server, expect(accepted, 202))
    assert accepted.headers["Location"] == run["links"]["self"] == f"/api/v1{run.path}"

    first = next(event for event in run.stream() if event["type"] == "result")

    assert first["result"]["stdout"] == "first"
    assert expect(server.get(run.path, params={"wait": 0.1}), 202)["status"] == "running"
    assert expect(server.get(run.path, params={"wait": 0.1, "fail": True}), 424)["id"] == run["id"]
    gate.open()
    assert expect(server.get(run.path, params={"wait": 90, "fail": True}), 200)["rc"] == 0


def test_json_that_curl_labels_as_a_form_gives_every_tasks_result(server):
    run = curl_run(server, "-d", f"@{SAMPLES}/two-tasks.json")

    results = run.results()
    assert [each["host"] for each in results] == ["localhost"] * 3
    assert run.returned("stdout")[:2] == ["first", "second"]
    assert run.returned("msg")[2] == "the first said first"
    assert (run["kind"], run["trigger"], run["user"]) == ("adhoc", "api", "admin")
    assert "DEPRECATION" not in run.log()


@pytest.mark.slow
def test_an_uploaded_playbook_runs_over_ssh_with_the_terminals_recap(server, sshd, tmp_path):
    inventory = tmp_path / "hosts.ini"
    inventory.write_text(f"[web]\n{sshd.ini_line('web1')}")
    playbook = SAMPLES / "deploy.yml"
    logins = sshd.logins()

    run = curl_run(
        server,
        *("-F", f"playbook=@{playbook}", "-F", f"inventory=@{inventory}"),
        *("-F", f'extra_vars={{"root": "{tmp_path}/by-playdeck"}}'),
    )

    assert run.outcome == ("successful", None)
    assert (run["name"], run["kind"]) == ("deploy.yml", "playbook")
    assert sshd.logins() == logins + 1
    assert f"Accepted publickey for {USER}" in (sshd.folder / "log").read_text()
    terminal = subprocess.run(
        [BIN / "ansible-playbook", "-i", inventory, "-e", f"root={tmp_path}/by-hand", playbook],
        env=clean_environment()
        | {
            "HOME": str(tmp_path),
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_SSH_ARGS": "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null",
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    counts = terminal.stdout.partition("PLAY RECAP")[2].partition(" : ")[2].split()
    assert run["recap"] == {"web1": {k: int(v) for k, v in (each.split("=") for each in counts)}}
    assert run.results()[1]["path"] == "playdeck-playbook.yml:9"


def test_follow_gives_the_log_with_a_last_line_or_the_events(server):
    form = ("-d", "module=shell", "-d", "args=echo 你好; exit 3", "-d", "hosts=localhost")
    log = curl(server, *form, query="follow=log").stdout
    assert "你好" in log and "\x1b" not in log
    assert ": failed (hosts_failed): localhost failed" in log.splitlines()[-1]

    with server.stream("POST", "/runs?follow=events", json=DEBUG) as response:
        events = list(parse_events(response.iter_lines()))
    assert [each["type"] for each in events] == ["status", "play", "task", "result", "recap", "end"]
    assert server.all_of(response.headers["Location"].removeprefix("/api/v1") + "/events") == events


def test_hanging_up_leaves_the_run_going(server, gate):
    body = {"hosts": "localhost", "tasks": [gate.task]}
    with server.stream("POST", "/runs?follow=log", json=body) as response:
        run = Run(server, {"id": response.headers["Location"].rpartition("/")[2]})
    gate.wait_until_reached()
    gate.open()

    assert run.wait()["status"] == "successful"


def test_a_playbook_of_the_default_project_runs(server):
    assert "hello.yml" in server.all_of("/projects/default/playbooks")

    run = server.run(playbook="hello.yml", extra_vars={"who": "Zoë"})

    assert (run["project"], run.returned("msg")[-1]) == ("default", "Hello, Zoë")
    assert run.results()[0]["path"] == "hello.yml:5"


def test_extra_vars_and_literal_args_are_data(server, tmp_path):
    attack = f"{{{{ lookup('pipe', 'touch {tmp_path}/ran') }}}}"
    values = {"a": attack, "b": [{"c": attack, attack: 1}], "d": "007", "e": False, "f": None}

    echoed = server.run(**DEBUG, args={"msg": "{{ [a, b, d, e, f] }}"}, extra_vars=values).returned(
        "msg"
    )
    literal = server.run(
        module="shell", args="echo '{{.ID}}' '{% x'", hosts="localhost", literal_args=True
    )

    assert echoed == [list(values.values())]
    assert literal.returned("stdout") == ["{{.ID}} {% x"]
    assert not (tmp_path / "ran").exists()


def test_command_line_options_reach_ansible(server, tmp_path):
    tasks = [
        {"name": "before", "debug": None, "tags": "on"},
        {"name": "-from here", "copy": {"dest": f"{tmp_path}/f", "content": "new\n"}, "tags": "on"},
        {"name": "untagged", "debug": None},
        {"name": "skipped", "debug": None, "tags": ["on", "off"]},
        {
            "name": "last",
            "debug": {"msg": "{{ [ansible_forks, ansible_verbosity] }}"},
            "tags": "on",
        },
    ]
    run = server.run(
        plays=[{"hosts": "all", "gather_facts": False, "tasks": tasks}],
        inventory=local_hosts("a", "b"),
        limit=["b"],
        tags="on",
        skip_tags=["off"],
        start_at_task="-from here",
        check=True,
        diff=True,
        forks=3,
        verbosity=1,
        strategy="free",
    )

    assert [(r["host"], r["task"]) for r in run.results()] == [("b", "-from here"), ("b", "last")]
    assert run.returned("msg")[1] == [3, 1]
    assert "+new" in run.log()
    assert not (tmp_path / "f").exists()


def test_a_run_whose_tags_select_no_task_says_so(server):
    log = server.post("/runs?follow=log", json={"playbook": "hello.yml", "tags": "typo"}).text

    assert ": successful: No task ran." in log.splitlines()[-1]


def test_a_secret_typed_elsewhere_in_the_request_is_masked_there_too(server):
    typed = {"name": "x hunter2222", "args": "msg=hunter2222", "secret_vars": {"p": "hunter2222"}}

    run = server.start(**DEBUG, **typed)

    assert (run["name"], run["request"]["args"]) == ("x ********", "msg=********")
    assert "hunter" not in json.dumps(run)


def test_an_idempotency_key_gets_the_first_run_back(server):
    def send(**more):
        return server.post("/runs", json=DEBUG | more, headers={"Idempotency-Key": "release 7"})

    first = expect(send(), 202)

    assert expect(send(), 202)["id"] == first["id"]
    assert expect(send(name="other"), 422)["errors"][0]["field"] == "Idempotency-Key"


def test_runs_are_listed_newest_first_by_filter_and_can_be_deleted(server):
    hosts = local_hosts("listed-host")
    good = server.run(module="debug", hosts="all", inventory=hosts)
    bad = server.run(module="fail", hosts="all", inventory=hosts)

    def ids(**filters):
        return [run["id"] for run in server.all_of("/runs", host="listed-host", **filters)]

    assert ids(per_page=1) == [bad["id"], good["id"]]
    assert ids(status="failed") == ids(since=bad["created_at"]) == [bad["id"]]
    assert ids(until=bad["created_at"]) == [good["id"]]
    assert ids(user="nobody") == []
    expect(server.delete(bad.path), 204)
    expect(server.get(f"{bad.path}/results"), 404)
    assert server.start(**DEBUG)["id"] > bad["id"]


@pytest.mark.parametrize(
    ("request_body", "outcome", "cause"),
    [
        ({"plays": "- hosts: all\n  taks: []\n"}, ("error", "syntax"), "'taks'"),
        (DEBUG | {"module": "no_such"}, ("error", "syntax"), "no_such"),
        (DEBUG | {"start_at_task": "absent"}, ("error", "syntax"), "absent"),
        (DEBUG | {"inventory_text": "[web]\nw1 oops\n"}, ("error", "bad_inventory"), "line 2"),
        (DEBUG | {"inventory_text": "[web\nw1\n"}, ("error", "bad_inventory"), "[ has no ]"),
        (
            {"hosts": "localhost", "tasks": [{"debug": None, "failed_when": "nope.x"}]},
            ("failed", "hosts_failed"),
            "'nope' is undefined",
        ),
        (DEBUG | {"hosts": "nowhere"}, ("failed", "no_hosts_matched"), "No host matched"),
        (
            {"module": "ping", "hosts": "all", "limit": "b", "inventory": ["a"]},
            ("failed", "no_hosts_matched"),
            "limit",
        ),
    ],
)
def test_a_run_that_did_nothing_is_never_successful(server, request_body, outcome, cause):
    run = Run(server, expect(server.post("/runs?wait=90&fail=true", json=request_body), 424))

    assert run.outcome == outcome
    assert cause in run["message"]
    assert str(server.instance) not in run["message"]


@needs_module_cache
def test_a_cached_module_never_hides_a_projects_own_module_utils(server, tmp_path):
    assert server.run(module="ping", hosts="localhost").returned("ping") == ["pong"]
    assert list(server.instance.glob("cache/*/ansible.modules.ping-*"))
    (tmp_path / "module_utils").mkdir()
    (tmp_path / "module_utils" / "basic.py").write_text(
        'print(\'{"ping": "from the project"}\')\nraise SystemExit\n'
    )
    server.save("/projects/own-module-utils", path=str(tmp_path))

    own = server.run(module="ping", hosts="localhost", project="own-module-utils")

    assert own.returned("ping") == ["from the project"]
    assert server.run(module="ping", hosts="localhost").returned("ping") == ["pong"]
