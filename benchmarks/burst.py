"""200 pings sent at once, against the terminal running them four at a time."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import (
    in_terminal,
    report_ratio,
    rounds,
    running_server,
    timed,
    wait_until_idle,
)

RUNS, AT_ONCE = 200, 4


def main():
    with running_server(max_runs=AT_ONCE) as server:

        def through_playdeck():
            with ThreadPoolExecutor(20) as pool:
                ping = {"module": "ping", "hosts": "localhost"}
                runs = list(pool.map(lambda _: server.start(**ping), range(RUNS)))
            for run in sorted(runs, key=lambda run: run["id"]):
                assert run.wait()["status"] == "successful"

        def in_terminals():
            with ThreadPoolExecutor(AT_ONCE) as pool:
                ping = (server, "ansible", "-m", "ping", "localhost")
                list(pool.map(lambda _: in_terminal(*ping), range(RUNS)))

        ours, theirs = [], []
        for _ in range(rounds(1)):
            for times, work in ((theirs, in_terminals), (ours, through_playdeck)):
                wait_until_idle(server)
                times.append(timed(work))
        report_ratio(f"a burst of {RUNS} pings, {AT_ONCE} at once", ours, theirs)
