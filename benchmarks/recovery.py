"""How long a cancel, a timeout, a lost worker and a graceful stop take."""

from datetime import datetime

from benchmarks.measuring import report, rounds, running_server, spread, timed
from tests.support.requests import Gate


def main():
    with running_server() as server:
        for work, measure in (
            ("cancel, of a task that ignores SIGTERM", cancel),
            ("timeout, of the same, after its deadline", time_out),
            ("a killed worker, until its run is `worker_lost`", lose_worker),
            ("a graceful stop with 100 streams open", stop),
        ):
            gates = (Gate(server.folder, f"{measure.__name__}{n}") for n in range(rounds(3)))
            report(work, f"{spread([measure(server, gate) for gate in gates])} s")


def stubborn_run(server, gate, **more):
    run = server.start(
        hosts="localhost", tasks=[{"shell": f"trap '' TERM; {gate.command}"}], **more
    )
    gate.wait_until_reached()
    return run


def cancel(server, gate):
    run = stubborn_run(server, gate)
    return timed(lambda: run.post("cancel") and run.wait())


def time_out(server, gate, seconds=4):
    run = stubborn_run(server, gate, timeout=seconds).wait()
    start, end = (datetime.fromisoformat(run[name]) for name in ("started_at", "finished_at"))
    return (end - start).total_seconds() - seconds


def lose_worker(server, gate):
    run = stubborn_run(server, gate)
    server.worker_of(run).kill()
    return timed(run.wait)


def stop(server, gate):
    run = stubborn_run(server, gate)
    streams = [run.stream() for _ in range(100)]
    for stream in streams:
        next(stream)
    seconds = timed(server.down)
    gate.open()
    server.up()
    assert run.wait()["status"] == "successful"
    return seconds
