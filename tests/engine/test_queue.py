import pytest

from tests.support.client import expect
from tests.support.light_server import LightServer
from tests.support.requests import Gate, local_hosts


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    own = LightServer(tmp_path_factory.mktemp("queue"), max_runs=2, prompt_timeout=1)
    yield own.up()
    own.destroy()


def test_runs_past_the_limit_wait_and_start_in_order(server, gate):
    running = [server.start(hosts="localhost", tasks=[gate.task]) for _ in range(2)]
    queued = [server.start(module="debug", hosts="localhost") for _ in range(4)]
    for run in queued:
        run.wait_for(status="queued", reason="no_slot", started_at=None)
    watched = queued[0].stream()

    canceled = expect(queued.pop(1).post("cancel"), 202)
    gate.open()

    assert (canceled["status"], canceled["reason"]) == ("canceled", "user")
    assert list(watched)[-1]["status"] == "successful"
    starts = [run.wait()["started_at"] for run in (*running, *queued)]
    assert starts == sorted(starts)
    assert starts[2] >= min(run["finished_at"] for run in running)


def test_exclusive_runs_share_no_host_and_hold_up_no_other(server, tmp_path):
    gate = Gate(tmp_path)
    common = {"inventory": local_hosts("a", "b", "c"), "exclusive": True}
    holder = server.start(hosts="a,b", tasks=[gate.task], **common)
    blocked = server.start(hosts="all:!a:!c", module="debug", **common)
    elsewhere = server.start(hosts="c", module="debug", **common)
    not_exclusive = server.start(hosts="b", module="debug", inventory=common["inventory"])

    assert elsewhere.wait()["status"] == not_exclusive.wait()["status"] == "successful"
    assert blocked.refresh().outcome == ("queued", "hosts_busy")
    gate.open()
    assert blocked.wait()["started_at"] >= holder.wait()["finished_at"]


def test_an_unanswered_prompt_times_out(server):
    run = server.run(hosts="localhost", tasks=[{"pause": None}])

    assert run.outcome == ("timeout", "prompt")
    assert run["prompt"] is None


@pytest.mark.slow
def test_an_exclusive_run_keeps_its_place_while_its_hosts_are_looked_up(new_server):
    server = new_server(max_runs=1).up()

    first = server.start(module="debug", hosts="localhost", exclusive=True)
    second = server.start(module="debug", hosts="localhost")

    assert first.wait()["finished_at"] <= second.wait()["started_at"]
