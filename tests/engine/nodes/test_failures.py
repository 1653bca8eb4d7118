"""Nodes, brokers and servers that go away."""

import signal
from collections import Counter

import psutil
import pytest

from tests.support.git import Repository
from tests.support.machine import is_alive
from tests.support.redis import Node
from tests.support.release import PLAYDECK, importing_from, put_todays_code_in
from tests.support.waiting import wait_for

WHOLE = ["status", "output", "play", *["task", "result"] * 3, "recap", "end"]


class Ledger:
    """Runs that each sign a file, and then wait at the gate."""

    def __init__(self, folder, gate):
        self._file, self._gate = folder / "ledger", gate
        self._file.touch()

    def start(self, server, name, **more):
        sign = {"raw": f"echo {name} $NODE_NAME >> {self._file}"}
        tasks = [sign, {"raw": self._gate.command}, {"debug": {}}]
        return server.start(name=name, hosts="localhost", tasks=tasks, **more)

    def entries(self):
        return [tuple(line.split()) for line in self._file.read_text().splitlines()]


@pytest.mark.stress
def test_twenty_runs_outlast_a_dead_node_a_broker_that_forgets_and_a_restart(
    new_server, new_node, broker, tmp_path, gate
):
    would_be_canceled, survivor = (new_node(broker, "shared", max_runs=3) for _ in range(2))
    server = new_server(**broker.settings, node_timeout=8, max_runs=1).up()
    would_be_canceled.wait_until(server), survivor.wait_until(server)
    ledger = Ledger(tmp_path, gate)
    runs = [ledger.start(server, f"run{number}", queue="shared") for number in range(20)]
    wait_for(lambda: len(ledger.entries()) == 6, "both nodes to be full")
    runs[-1].wait_for(status="queued", reason="no_slot")
    assert len(would_be_canceled.as_seen_by(server)["runs"]) == 3

    would_be_canceled.destroy()
    # These events reach a broker that nobody reads, and it loses them.
    server.down(signal.SIGKILL)
    gate.open()
    wait_for(lambda: not survivor.workers(), "the survivor's first runs to end")
    broker.stop()
    server.up()
    wait_for(lambda: "playdeck_broker_up 0.0" in server.get(f"{server.url}/metrics").text)
    broker.start()

    streams = [list(run.stream()) for run in runs]
    where = dict(ledger.entries())
    assert Counter(name for name, _ in ledger.entries()) == {run["name"]: 1 for run in runs}
    assert Counter(where.values()) == {would_be_canceled.name: 3, survivor.name: 17}
    for run, events in zip(runs, streams, strict=True):
        assert [each["seq"] for each in events] == list(range(1, len(events) + 1))
        # One that was offered to the dead node says first that it is queued again.
        kinds = [each["type"] for each in events if each.get("status") != "queued"]
        if where[run["name"]] == survivor.name:
            assert (run.refresh()["status"], kinds) == ("successful", WHOLE)
        else:
            assert run.refresh().outcome == ("error", "worker_lost")
            assert would_be_canceled.name in run["message"]
            assert kinds[:-1] == WHOLE[: len(kinds) - 1]
    would_be_canceled.wait_until(server, "down")
    wait_for(lambda: not any((survivor.instance / "runs").iterdir()), "the node to clear up")
    with broker.client() as client:
        assert sum(map(client.xlen, client.scan_iter("*:stream:*"))) <= 4


@pytest.mark.slow
def test_a_node_restarts_under_its_run_and_a_frozen_one_is_passed_over(
    new_server, new_node, broker, tmp_path, gate
):
    node = new_node(broker, "usual", max_runs=2)
    settings = {"default_queue": "usual", "node_timeout": 25}  # A restart on a busy machine.
    server = new_server(**broker.settings, **settings).up()
    ledger = Ledger(tmp_path, gate)
    first = ledger.start(server, "first")
    gate.wait_until_reached()

    node.stop()
    assert node.process.returncode == 0
    node.launch()
    wait_for(lambda: node.log_text().count(" serves ") == 2, "the node's second start")
    node.wait_until(server)
    (worker,) = node.workers()
    assert first.refresh()["status"] == "running"

    # Frozen, it is offered a run that it never asks to start, and loses the one that it has.
    frozen = psutil.Process(node.process.pid)
    frozen.suspend()
    second = ledger.start(server, "second").wait_for(status="queued", reason="no_node")
    assert first.wait().outcome == ("error", "worker_lost")
    frozen.resume()
    wait_for(lambda: not is_alive(worker), "the node to stop the run that was given up")

    # A restart of the node with events that the server has yet to get.
    wait_for(lambda: len(ledger.entries()) == 2, "the second run")
    node.stop(signal.SIGKILL)
    gate.open()
    node.launch()
    assert second.wait()["status"] == "successful"
    assert [name for name, _ in ledger.entries()] == ["first", "second"]


@pytest.mark.slow
def test_a_run_that_an_upgrade_of_its_node_cuts_off_starts_afresh(
    new_server, broker, tmp_path, gate, request
):
    code = put_todays_code_in(tmp_path / "code")
    node = Node(tmp_path / "node", broker, "usual", env=importing_from(code), fork_servers=0)
    node.command[:1] = PLAYDECK
    request.addfinalizer(node.launch().destroy)
    server = new_server(**broker.settings, default_queue="usual").up()
    server.save("/projects/site", git_url=Repository(tmp_path / "site", {"README": "x"}).url)
    slow_store = {"lookup": "pipe", "terms": [f"{gate.command}; echo a-token"]}
    ledger = Ledger(tmp_path, gate)
    run = ledger.start(server, "once", project="site", credential={"env": {"TOKEN": slow_store}})
    gate.wait_until_reached()

    with (code / "webapp/__init__.py").open("a") as file:
        file.write('__version__ = "99.0"\n')
    gate.open()

    watched = list(run.stream())
    assert watched == run.events() and watched[-1]["status"] == "successful"
    assert "was upgraded" in run.log() and ledger.entries() == [("once", node.name)]
