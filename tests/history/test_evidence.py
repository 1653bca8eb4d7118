"""A claim about a host needs a result that proves it."""

import pytest

from tests.support.buttons import new_template, unique
from tests.support.client import expect
from tests.support.receiver import Receiver
from tests.support.requests import local_hosts
from webapp.core.changes import changes_between

CHECK = {"file": {"path": "/", "state": "directory"}}
PROBE = {"command": "true", "register": "probe", "when": "inventory_hostname == 'a'"}


def states(run):
    return [each["state"] for each in run.client.all_of(f"{run.path}/drift")]


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([CHECK, CHECK | {"when": "false"}], "in_sync in_sync"),
        ([{"setup": {"gather_subset": "!all,!min"}}, {"debug": None}], "unknown unknown"),
        ([CHECK | {"run_once": True}], "in_sync unknown"),
        ([CHECK | {"delegate_to": "a"}], "in_sync unknown"),
        (
            [CHECK, CHECK | {"when": "real", "vars": {"real": "{{ not ansible_check_mode }}"}}],
            "unknown unknown",
        ),
        ([CHECK, {"meta": "end_host", "when": "ansible_check_mode"}], "unknown unknown"),
        ([CHECK, PROBE, CHECK | {"when": "hostvars.a.probe is not skipped"}], "unknown unknown"),
        ([CHECK, CHECK | {"changed_when": False}], "unknown unknown"),
        (
            [CHECK, {"debug": None, "changed_when": "not ansible_check_mode", "notify": "it"}],
            "unknown unknown",
        ),
    ],
)
def test_in_sync_needs_a_check_and_nothing_left_out(server, tasks, expected):
    run = server.run(tasks=tasks, hosts="all", inventory=local_hosts("a", "b"), check=True)

    assert run["status"] == "successful"
    assert states(run) == expected.split()


def test_a_templates_source_can_depend_on_the_dry_run(server, tmp_path):
    (tmp_path / "outer.j2").write_text("{{ probe.stdout | default('old', true) }}")
    (tmp_path / "file").write_text("old")
    rendered = {"template": {"src": f"{tmp_path}/outer.j2", "dest": f"{tmp_path}/file"}}
    tasks = [{"command": "true", "register": "probe", "run_once": True}, rendered]

    run = server.run(tasks=tasks, hosts="all", inventory=local_hosts("a", "b"), check=True)

    assert states(run) == ["unknown", "unknown"]


def test_drift_stands_until_it_is_mended_and_is_told_when_it_returns(server, tmp_path):
    host, file = unique("host"), tmp_path / "file"
    run = {"hosts": "all", "inventory": local_hosts(host), "module": "file"}
    name = new_template(server, run | {"args": f"path={file} state=directory"}, ask=["check"])

    def drifted():
        return [each["drifted_in"] for each in server.all_of("/hosts", drifted=True, q=host)]

    with Receiver() as receiver:
        server.save(f"/notifications/{name}", url=receiver.url, on=["drifted"], templates=[name])
        first = server.run(template=name, check=True)
        assert (
            drifted() == [first["id"]] and f"{host},would_change" in server.get("/hosts.csv").text
        )
        home = server.get(server.url).text.partition("Dry runs that found changes")[2]
        assert f"run-{first['id']}" in home.partition("Recent successes")[0]
        server.run(template=name)
        assert drifted() == []
        file.rmdir()

        again = server.run(template=name, check=True)

        assert receiver.wait_for(2).json["run"]["id"] == again["id"]


@pytest.mark.slow
def test_a_command_ends_no_failure_of_a_deploy_and_finds_only_its_own_hit(server):
    host, other = unique("host"), unique("host")
    there = {"hosts": "all", "inventory": local_hosts(host, other)}
    mine = {"raw": "echo only-on-{{ inventory_hostname }}; false"}
    rescue = {"block": [mine | {"name": "Deploy"}], "rescue": [{"raw": "false", "name": "Undo"}]}
    failed = server.run(template=new_template(server, there | {"tasks": [rescue]}))

    command = server.run(module="raw", args="uptime || true", **there)

    assert expect(server.get(f"/hosts/{host}"), 200)["failing"]
    assert command["name"] == "raw on all: uptime || true"
    assert 'Before that, "Deploy" failed' in failed["message"]
    assert "set off a rescue on" in server.get(server.url + failed.path).text
    assert server.all_of("/runs", host=host, q=f"only-on-{other}") == []
    assert server.all_of("/runs", host=other, q="only-on-")[0]["hit"]["host"] == other


def test_a_hosts_history_has_the_task_that_was_interrupted(server, gate):
    host = unique("host")
    run = server.start(tasks=[{"debug": None}, gate.task], hosts="all", inventory=local_hosts(host))
    gate.wait_until_reached()
    run.post("cancel")
    run.wait()
    server.run(module="debug", hosts="all", inventory=local_hosts(host))

    found = server.all_of(f"/hosts/{host}/results", per_page=1)

    assert [each["status"] for each in found] == ["ok", "interrupted", "ok"]
    assert found[1]["task"] == gate.task["name"]
    assert "It may have done a part" in server.get(f"{server.url}/hosts/{host}").text


def test_the_audit_shows_a_line_that_moved():
    changes = changes_between({"text": "[a]\nweb1\n[b]\n"}, {"text": "[a]\n[b]\nweb1\n"})

    assert changes["text"]["removed"] == changes["text"]["added"] != []
