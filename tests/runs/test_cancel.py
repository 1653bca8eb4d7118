import pytest

from tests.support.client import expect
from tests.support.machine import command_line, is_alive
from tests.support.waiting import wait_for


def test_cancel_kills_every_descendant_even_one_that_ignores_sigterm(server, gate):
    stubborn = f"trap '' TERM; (setsid env -i sleep 150 &); {gate.command}"
    run = server.start(hosts="localhost", tasks=[{"debug": None}, {"shell": stubborn}])
    gate.wait_until_reached()
    wait_for(lambda: "sleep 150" in map(command_line, server.family_of(run)), "the daemon")
    _, _keeper, *family = server.family_of(run)

    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user")
    assert [command_line(each) for each in family if is_alive(each)] == []
    assert run["message"] == "Canceled by admin."
    assert run["recap"]["localhost"]["ok"] == 1
    expect(run.post("cancel"), 409)


@pytest.mark.parametrize("seconds", [0.01, 2])
def test_a_run_past_its_timeout_is_stopped(server, gate, seconds):
    run = server.run(hosts="localhost", tasks=[gate.module_task], timeout=seconds)

    assert run.outcome == ("timeout", "run")
    assert server.processes(gate.command) == []


def test_a_run_can_be_canceled_as_it_starts(server, gate):
    run = server.start(hosts="localhost", tasks=[gate.module_task])
    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user")
