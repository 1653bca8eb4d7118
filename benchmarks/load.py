"""Small requests and a live stream, beside the heaviest requests that a team might send."""

import json
import multiprocessing
import statistics
import threading
import time
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

from benchmarks.measuring import peak_megabytes, report, rounds, running_server, timed
from tests.support import heavy
from tests.support.heavy import PING, at_once
from tests.support.wide_run import store_wide_run

PASSWORD = "a long enough password"
_STEADY = {"debug": None, "loop": "{{ range(20000) | list }}", "loop_control": {"pause": 0.1}}


def prepare(server):
    server.save("/inventories/large", inventory_text=heavy.yaml_inventory(5000))
    survey = [{"name": "branch", "pattern": heavy.BACKTRACKING_PATTERN}]
    server.save("/templates/asks", run=PING, survey=survey)
    server.save("/users/crowd", password=PASSWORD)
    upload = "web1\n# " + "x" * 1_400_000
    for _ in range(100):
        server.start(inventory_text=upload, **PING).post("cancel")


def send_heavy_requests(server, statuses):
    """In a process of its own, so that making them does not delay what is measured."""

    def launch(**request):
        return partial(server.post, "/runs", content=json.dumps(request))

    calls = [
        *[launch(inventory="large", **PING)] * 20,
        launch(template="asks", extra_vars={"branch": heavy.BRANCH_THAT_DOES_NOT_FIT}),
        launch(tags=["t"] * 1_000_000, **PING),
        partial(server.get, "/runs", params={"before": 100}),
        partial(server.get, "/runs"),
        *[partial(heavy.sign_in, server.url, "crowd", PASSWORD)] * 100,
    ]
    seen = Counter()
    with ExitStack() as stalled:
        for _ in range(8):
            stalled.enter_context(heavy.begin_upload(server))
        for number in range(rounds(3)):
            fresh = launch(inventory_text=heavy.ini_inventory(30_000, f"Round-{number}-"), **PING)
            seen.update(each.status_code for each in at_once(fresh, *calls))
    statuses.put(seen)


def poll(server, goes_on):
    """The times of /healthz and of cancels."""
    checks, cancels = [], []
    while goes_on():
        run = server.start(**PING)
        cancels.append(timed(lambda run=run: run.post("cancel").raise_for_status()))
        for _ in range(3):
            checks.append(timed(lambda: server.get(f"{server.url}/healthz").raise_for_status()))
            time.sleep(0.02)
    return checks, cancels


def watch(run, delays, after):
    for event in run.stream(after):
        delays.append((datetime.now(UTC) - datetime.fromisoformat(event["time"])).total_seconds())


def nearly_all(times):
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def main():
    # The live run takes the only slot, so that the other runs are accepted but never start.
    with running_server(max_runs=1) as server:
        for _ in range(15):
            store_wide_run(server, hosts=3000, tasks=1)
        live, delays = server.start(hosts="localhost", tasks=[_STEADY]), []
        prepare(server)
        statuses = multiprocessing.SimpleQueue()
        until = time.monotonic() + 10
        idle = poll(server, lambda: time.monotonic() < until)

        sender = multiprocessing.get_context("fork").Process(
            target=send_heavy_requests, args=(server, statuses)
        )
        sender.start()
        viewer = threading.Thread(target=watch, args=(live, delays, len(live.events())))
        viewer.start()
        loaded = poll(server, sender.is_alive)
        assert sender.exitcode == 0

        for name, quiet, busy in zip(("/healthz", "a cancel"), idle, loaded, strict=True):
            usual, slow = statistics.median(quiet), nearly_all(busy)
            times = f"{1000 * slow:.0f} ms against {1000 * usual:.1f} ms"
            report(
                f"{name}: 99% under load, against idle",
                f"{slow / usual:.1f}; {times}; the slowest of {len(busy)}: {max(busy):.2f} s",
            )
        report("99% of the live events arrive within", f"{1000 * nearly_all(delays):.0f} ms")
        report("the answers to the heavy requests", dict(sorted(statuses.get().items())))
        report(
            "the web process at its peak", f"{peak_megabytes(server.processes('gunicorn')):.0f} MB"
        )
        for run in server.all_of("/runs", status="queued", brief=True):
            server.post(f"/runs/{run['id']}/cancel")
        live.post("cancel")
        viewer.join()
