import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from tests.support.client import expect
from tests.support.light_server import LightServer
from tests.support.machine import is_alive
from tests.support.requests import Gate
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    own = LightServer(tmp_path_factory.mktemp("restart"), max_runs=2)
    yield own.up()
    own.destroy()


def append(path):
    return {"raw": f"echo ran >> {path}"}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_stopped_server_loses_no_run(server, tmp_path, how):
    ends_meanwhile, goes_on = Gate(tmp_path, "first"), Gate(tmp_path, "second")
    runs = [
        server.start(hosts="localhost", tasks=[append(tmp_path / "0"), ends_meanwhile.task]),
        server.start(hosts="localhost", tasks=[append(tmp_path / "1"), goes_on.task]),
        server.start(hosts="localhost", tasks=[append(tmp_path / "2")]),
    ]
    ends_meanwhile.wait_until_reached()
    goes_on.wait_until_reached()
    assert runs[2].refresh().outcome == ("queued", "no_slot")
    first_worker = server.worker_of(runs[0])
    seen = list(islice(runs[1].stream(), 5))

    server.down(how)
    ends_meanwhile.open()
    wait_for(lambda: not is_alive(first_worker), "the first run to end")
    server.up()
    assert runs[1].refresh()["status"] == "running"
    goes_on.open()
    seen += runs[1].stream(after=seen[-1]["seq"])

    assert [run.wait()["status"] for run in runs] == ["successful"] * 3
    assert [len(run.results()) for run in runs] == [2, 2, 1]
    assert [(tmp_path / name).read_text() for name in "012"] == ["ran\n"] * 3
    assert seen == runs[1].events()
    wait_for(lambda: not list((server.instance / "runs").iterdir()), "the directories to go")


@pytest.mark.slow
def test_a_graceful_stop_ends_open_streams_and_a_replay_is_the_same(server, gate):
    ended = server.run(module="debug", hosts="localhost")
    before = server.get(f"{ended.path}/stream").content
    run = server.start(hosts="localhost", tasks=[gate.task])
    stream = run.stream()
    next(stream)

    with ThreadPoolExecutor() as pool:
        rest = pool.submit(list, stream)
        server.restart()
        # A stream that gunicorn had to cut would raise here instead of ending.
        assert "end" not in [event["type"] for event in rest.result()]

    assert server.get(f"{ended.path}/stream").content == before
    gate.open()
    assert run.wait()["status"] == "successful"


@pytest.mark.slow
def test_a_prompt_outlives_the_engine_and_the_web_worker(server):
    tasks = [{"pause": {"prompt": "Go on?"}, "register": "it"}]
    run = server.start(hosts="localhost", tasks=tasks).wait_for(status="waiting")

    (engine,) = server.processes("webapp.engine")
    engine.kill()
    (second,) = wait_for(lambda: set(server.processes("webapp.engine")) - {engine}, "an engine")
    (web_worker,) = [each for each in server.processes("gunicorn") if each.pid == second.ppid()]
    web_worker.kill()
    wait_for(lambda: not is_alive(second), "the engine to follow its web worker")

    assert run.refresh().outcome == ("waiting", "prompt")
    expect(run.post("answer", id=run["prompt"]["id"], answer="yes"), 202)
    assert run.wait().returned("user_input") == ["yes"]


@pytest.mark.slow
def test_a_second_server_makes_no_second_engine_and_takes_over(server, new_server):
    second = new_server(instance=server.instance).up()
    assert second.run(module="debug", hosts="localhost")["status"] == "successful"
    assert len(server.processes("webapp.engine")) == 1
    assert second.processes("webapp.engine") == []

    server.down()

    assert second.run(module="debug", hosts="localhost")["status"] == "successful"
    second.down()
    server.up()
