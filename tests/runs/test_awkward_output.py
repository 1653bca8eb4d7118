import json

import pytest

from benchmarks.measuring import peak_megabytes
from tests.support.light_server import LightServer
from tests.support.machine import PLAYBOOKS
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def tight_server(tmp_path_factory):
    limits = {"max_result_bytes": 100_000, "max_run_bytes": 150_000, "fork_servers": 0}
    own = LightServer(tmp_path_factory.mktemp("tight"), **limits)
    yield own.up()
    own.destroy()


def test_odd_bytes_and_forged_markers_stay_output(server):
    run = server.run(plays=(PLAYBOOKS / "awkward-output.yml").read_text())

    assert (run["status"], run["rc"]) == ("successful", 0)
    stdout = run.returned("stdout")
    assert stdout[0] == "a\ufffd\ufffdb\0c"
    assert stdout[1].startswith("\x1b]0;title\x07")
    assert stdout[2].startswith("\x1b[KeyJ")
    assert run.returned("msg")[4] == {"day": "2024-02-29", "nothing": "nan", "1": "one"}
    assert len(stdout) == 7
    assert list(run.stream()) == run.events()
    assert "not-for-the-log" not in json.dumps(run.events())
    assert not any(escape in run.log(color=True) for escape in ("\x1b[K", "\x1b]", "\x1b[2J"))
    assert "debugger needs a terminal" in run.log()


def test_a_hundred_thousand_lines_are_all_kept(server):
    run = server.run(module="command", args="seq 100000", hosts="localhost")

    (result,) = run.results()
    assert not result["truncated"]
    assert result["result"]["stdout_lines"] == [str(n) for n in range(1, 100_001)]
    assert "\n99999\n100000\n" in run.log()


@pytest.mark.slow
def test_a_20_mb_result_is_cut_says_so_and_keeps_its_verdict(server):
    command = "head -c 20000000 /dev/zero | tr '\\0' x; echo the-end; exit 3"
    run = server.run(module="shell", args=command, hosts="localhost")

    assert run.outcome == ("failed", "hosts_failed")
    (result,) = run.results()
    assert result["truncated"] and result["result"]["rc"] == 3
    assert "characters cut]" in result["result"]["stdout"]
    assert result["result"]["stdout"].endswith("the-end")
    assert len(json.dumps(result)) < 17 << 20


@pytest.mark.stress
def test_the_worker_of_a_run_that_prints_40_mb_stays_under_500_mb(server, gate):
    printing = {"command": "seq -f 'line %034.0f' 1000000"}
    run = server.start(hosts="localhost", tasks=[printing, gate.task])
    wait_for(run.results, "the large result", 120)

    peak = peak_megabytes([server.worker_of(run)])
    gate.open()

    assert 40 < peak < 500


def test_past_the_runs_limit_bodies_are_cut_but_no_result_is_dropped(tight_server):
    run = tight_server.run(hosts="localhost", tasks=[{"debug": {"msg": "{{ 'x' * 60000 }}"}}] * 4)

    assert run["status"] == "successful"
    assert [each["truncated"] for each in run.results()] == [False, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize("playbook", sorted(PLAYBOOKS.iterdir()), ids=lambda path: path.name)
def test_forked_and_cold_runs_give_the_same_results(server, tight_server, playbook):
    def outline(where):
        launcher = "{{ lookup('file', '/proc/self/cmdline') is search('inside.fork_server') }}"
        task = {"debug": {"msg": launcher}}
        first = f"- {json.dumps({'hosts': 'localhost', 'gather_facts': False, 'tasks': [task]})}\n"
        run = where.run(
            plays=first + playbook.read_text(), inventory=local_hosts("good", "bad"), forks=1
        )
        was_forked, *results = run.results()
        for each in results:
            for varies in ("start", "end", "delta"):
                each["result"].pop(varies, None)
            del each["duration"], each["task_id"], each["seq"]
        return was_forked["result"]["msg"], (run.outcome, run["recap"], results)

    (first_was_forked, forked), (second_was_forked, cold) = outline(server), outline(tight_server)

    assert (first_was_forked, second_was_forked) == (True, False)
    assert forked == cold


def test_a_deeply_nested_result_is_stored_whole(server, tmp_path):
    nested = json.loads("[" * 210 + "]" * 210)
    module = f"#!/bin/sh\n# WANT_JSON\necho '{json.dumps({'nested': nested})}'\n"
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "nest").write_text(module)
    server.save("/projects/nested", path=str(tmp_path))

    run = server.run(module="nest", hosts="localhost", project="nested")

    assert run.returned("nested") == [nested]


def test_a_runs_message_has_no_terminal_codes(server):
    run = server.run(
        module="raw", args=r"printf '\033[31mboom\033[0m\033[2J' >&2; exit 1", hosts="localhost"
    )

    assert run["message"].endswith(" boom") and "\x1b" not in run["message"]
