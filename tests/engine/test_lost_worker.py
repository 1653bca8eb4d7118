from pathlib import Path

import pytest

from tests.support.machine import command_line, is_alive
from tests.support.waiting import wait_for


def test_a_killed_worker_ends_its_run_and_leaves_nothing_behind(server, sshd, gate):
    run = server.start(
        hosts="all",
        inventory=[sshd.host("web1", ssh_key=sshd.key)],
        tasks=[{"ping": None}, gate.module_task | {"delegate_to": "localhost"}],
    )
    gate.wait_until_reached()
    worker = server.worker_of(run)
    family = [each for each in server.family_of(run) if "sleep" not in command_line(each)]
    names = " ".join(map(command_line, family))
    assert "ssh-agent" in names and "[mux]" in names
    scratch = Path((server.instance / "runs" / str(run["id"]) / "started").read_text())
    stream = run.stream()
    seen = [next(stream)]

    worker.kill()

    seen += stream
    assert run.refresh().outcome == ("error", "worker_lost")
    assert seen == run.events()
    assert run.returned("ping") == ["pong"]
    assert run["recap"]["web1"]["ok"] == 1
    # A sandbox's first process, which has no command line by then, goes when the kernel is done.
    assert [line for each in family if is_alive(each) and (line := command_line(each))] == []
    assert not scratch.exists()


def test_a_killed_ansible_is_an_error(server, gate):
    run = server.start(hosts="localhost", tasks=[gate.module_task])
    gate.wait_until_reached()
    _, keeper, *_ = family = server.family_of(run)

    keeper.children()[0].kill()

    assert run.wait().outcome == ("error", "internal")
    assert "before it finished" in run["message"]
    wait_for(lambda: not any(map(is_alive, family)), "its tasks to be killed")


@pytest.mark.slow
def test_after_a_reboot_started_runs_are_lost_and_unstarted_ones_run(new_server, gate, tmp_path):
    server = new_server(max_runs=1).up()
    started = server.start(hosts="localhost", tasks=[{"debug": None}, gate.module_task])
    claimed = server.start(module="shell", args=f"echo ran >> {tmp_path}/ran", hosts="localhost")
    gate.wait_until_reached()
    family = server.family_of(started)
    server.down()
    for process in family:
        if is_alive(process) and "sleep" not in command_line(process):
            process.kill()
    with (server.instance / "runs" / str(started["id"]) / "events.jsonl").open("ab") as events:
        events.write(b'\0\0\0\0\n{"seq": 99, "type": "resu')
    # As if the engine had died between claiming the run and starting its worker.
    claim = "UPDATE runs SET status = 'running', started_at = created_at WHERE id = ?"
    server.sql(claim, claimed["id"])

    server.up()

    assert started.wait().outcome == ("error", "worker_lost")
    events = started.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert "damaged" in events[-2]["text"]
    assert len(started.results()) == 1
    assert claimed.wait()["status"] == "successful"
    assert (tmp_path / "ran").read_text() == "ran\n"
