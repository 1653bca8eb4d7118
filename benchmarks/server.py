"""The server's own costs: idling, accepting, streaming, ingesting and memory."""

import re
import selectors
import socket
import statistics
import time
from datetime import datetime

from benchmarks.measuring import (
    cpu_seconds,
    megabytes,
    report,
    report_ratio,
    rounds,
    run_to_end,
    running_server,
    spread,
    timed,
    wait_until_idle,
)
from tests.support.requests import Gate
from webapp.rundir.events import EventWriter

_EVENT = re.compile(rb'data: \{"seq": (\d+), "type": "(\w+)", "time": "([^"]+)"')


def main():
    with running_server(max_runs=4) as server:
        idle(server)
        accepting(server)
        viewers(server)
        memory(server)
        ingest(server)


def idle(server, seconds=20):
    run_to_end(server, module="ping", hosts="localhost")
    wait_until_idle(server)
    before = cpu_seconds(server.processes())
    time.sleep(seconds)
    share = (cpu_seconds(server.processes()) - before) / seconds
    size = megabytes(server.processes())
    report("the idle server, after one run", f"{size:.0f} MB PSS, {share:.2%} of a core")
    for part in ("gunicorn", "webapp.engine", "worker_server", "playdeck-forks"):
        report(f"of which {part}", f"{megabytes(server.processes(part)):.0f} MB")


def accepting(server):
    gate = Gate(server.folder)
    busy = [server.start(hosts="localhost", tasks=[gate.task]) for _ in range(4)]
    for run in busy:
        next(event for event in run.stream() if event["type"] == "task")
    accepted, ours, theirs = [], [], []
    for _ in range(rounds(100)):
        theirs.append(timed(lambda: server.get(f"{server.url}/healthz").raise_for_status()))
        ours.append(timed(lambda: accepted.append(server.start(module="ping", hosts="localhost"))))
    report_ratio("accepting a run while 4 others run, against /healthz", ours, theirs)
    for run in accepted:
        run.post("cancel")
    gate.open()
    for run in busy:
        run.wait()


def viewers(server, count=500, events=300):
    gate = Gate(server.folder, "viewers")
    steady = {
        "debug": None,
        "loop": f"{{{{ range({events}) | list }}}}",
        "loop_control": {"pause": 0.045},
    }
    run = server.start(hosts="localhost", tasks=[gate.task, steady])
    gate.wait_until_reached()
    request = (
        f"GET /api/v1{run.path}/stream HTTP/1.0\r\nAuthorization: Bearer {server.token}\r\n\r\n"
    )
    watching, received = selectors.DefaultSelector(), []
    for _ in range(count):
        viewer = socket.create_connection(("127.0.0.1", server.port))
        viewer.sendall(request.encode())
        received.append([(0.0, viewer.recv(1))])
        watching.register(viewer, selectors.EVENT_READ, received[-1])
    gate.open()
    while watching.get_map():
        for key, _ in watching.select():
            data = key.fileobj.recv(1 << 16)
            key.data.append((time.time(), data))
            if not data:
                watching.unregister(key.fileobj).fileobj.close()

    delays, times, stored = [], set(), [event["seq"] for event in run.events()]
    for pieces in received:
        whole = b"".join(data for _, data in pieces)
        assert [int(found[1]) for found in _EVENT.finditer(whole)] == stored, "an event was lost"
        for arrived, data in pieces:
            for found in _EVENT.finditer(data):
                if found[2] == b"item":
                    sent = datetime.fromisoformat(found[3].decode()).timestamp()
                    times.add(sent)
                    delays.append(1000 * (arrived - sent))
    rate = len(times) / (max(times) - min(times))
    report(
        f"from an event to each of {count} viewers, at {rate:.0f} events a second",
        f"median {statistics.median(delays):.0f} ms, 95% within "
        f"{statistics.quantiles(delays, n=20)[-1]:.0f} ms, none lost",
    )


def chatter(lines):
    return {
        "hosts": "localhost",
        "tasks": [{"debug": None, "loop": f"{{{{ range({lines}) | list }}}}"}],
    }


def memory(server):
    def peak(lines):
        own = server.processes("gunicorn") + server.processes("webapp.engine")
        run = server.start(**chatter(lines))
        return max(megabytes(own) for event in run.stream() if event["seq"] % 50 == 0)

    small, large = peak(500), peak(5000)
    report(
        "the web and engine processes' peak with 5,000 events against 500",
        f"{large / small:.2f}; {large:.0f} MB against {small:.0f} MB",
    )


def ingest(server, events=100_000):
    """The real engine takes up an event file that was written while the server was down."""
    sample = server.run(module="command", args="uname -a", hosts="localhost").events()
    (task,) = (each for each in sample if each["type"] == "task")
    (result,) = (each for each in sample if each["type"] == "result")
    rates = []
    for _ in range(rounds(3)):
        server.restart(max_runs=0)
        run = server.start(module="ping", hosts="localhost")
        server.down()
        folder = server.instance / "runs" / str(run["id"])
        folder.mkdir()
        writer = EventWriter(folder / "events.jsonl")
        for number in range(events):
            event = result | {"host": f"web{number % 50}"} if number % 51 else task
            writer.append(event | {"seq": number + 1, "task": f"Task {number // 51}"})
        writer.append(sample[-1] | {"seq": events + 1})
        writer.close()
        claim = "UPDATE runs SET status = 'running', started_at = created_at WHERE id = ?"
        server.sql(claim, run["id"])
        server.up()
        ((done,),) = server.sql("SELECT last_seq FROM runs WHERE id = ?", run["id"])
        rates.append((events - done) / timed(run.wait))
    report("ingest of a prepared file of results, events a second", spread(rates, digits=0))
