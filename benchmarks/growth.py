"""What ten times the hosts, the secrets or the output costs, each in a fresh server."""

import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from benchmarks.measuring import (
    peak_megabytes,
    report,
    rounds,
    run_to_end,
    running_server,
    spread,
    timed,
    wait_until_idle,
)
from tests.support.heavy import PING, ini_inventory
from tests.support.waiting import wait_for

_PARTS = {"web": "gunicorn", "engine": "webapp.engine", "worker": "playdeck-worker"}


@contextmanager
def costs(server):
    """Afterwards, by part: its processor seconds in the block, and its peak of memory."""
    found, seconds, peaks = {}, defaultdict(dict), defaultdict(float)
    done = threading.Event()

    def look(times=1):
        living = [(part, each) for part, name in _PARTS.items() for each in server.processes(name)]
        # Often, because a worker's figures are gone when it ends.
        for _ in range(times):
            for part, process in living:
                with suppress(psutil.Error):
                    seconds[part][process.pid] = sum(process.cpu_times()[:2])
                peaks[part] = max(peaks[part], peak_megabytes([process]))
            done.wait(0.01)

    def keep_looking():
        while not done.is_set():
            look(times=10)

    look()
    before = {part: sum(seconds[part].values()) for part in _PARTS}
    (watcher := threading.Thread(target=keep_looking)).start()
    try:
        yield found
    finally:
        done.set()
        watcher.join()
    look()
    found |= {part: (sum(seconds[part].values()) - before[part], peaks[part]) for part in _PARTS}


def hosts(server, scale):
    inventory = f"web[1:{300 * scale}] ansible_connection=local"
    run_to_end(server, hosts="all", module="debug", inventory_text=inventory)


def secrets(server, scale):
    run_to_end(server, hosts="web1", module="debug", inventory_text=ini_inventory(3000 * scale))


def printing(command, server, scale):
    run_to_end(server, hosts="localhost", module="shell", args=command.format(scale))


WORK = {
    "3,000 hosts against 300": hosts,
    "30,000 passwords against 3,000": secrets,
    "40 MB of output against 4": partial(printing, "seq -f 'line %034.0f' {}00000"),
    "7.5 MB of base64 against 0.75": partial(
        printing, "head -c $((555000 * {})) /dev/urandom | base64"
    ),
}


def measure(work, scale):
    with running_server() as server:
        run_to_end(server, hosts="localhost", module="debug")
        wait_until_idle(server)
        with costs(server) as found:
            work(server, scale)
            wait_for(lambda: not server.sql("SELECT 1 FROM search_backlog"), "the index", 600)
        return found


def schedules(count=1000):
    with running_server(max_runs=0) as server:
        server.save("/templates/nightly", run=PING)
        for number in range(count):
            server.save(f"/schedules/s{number}", template="nightly", cron="@yearly")
        by_api = timed(lambda: [server.start(template="nightly") for _ in range(count)])

        def fired():
            return server.sql("SELECT count(*) FROM runs WHERE trigger = 'schedule'")[0][0]

        server.sql("UPDATE schedules SET due_at = datetime('now') || '.000000'")
        wait_for(fired, "the first firing")
        start = time.perf_counter()
        wait_for(lambda: fired() == count, "the last firing", 300)
        took = time.perf_counter() - start
        report(
            f"{count:,} schedules due together, against as many launches through the API",
            f"{took / by_api:.2f}; {took:.1f} s against {by_api:.1f} s",
        )


def main():
    for name, work in WORK.items():
        pairs = [(measure(work, 1), measure(work, 10)) for _ in range(rounds(3))]
        for part in _PARTS:
            cpu, memory = (
                [large[part][index] / max(small[part][index], 0.01) for small, large in pairs]
                for index in (0, 1)
            )
            peak = max(large[part][1] for _, large in pairs)
            report(f"{name}: {part}", f"CPU {spread(cpu)}; memory {spread(memory)}; {peak:.0f} MB")
    schedules()
