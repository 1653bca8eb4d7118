"""What going through a node costs, against the same run on the server. All is on one machine."""

import statistics
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.measuring import (
    cpu_seconds,
    megabytes,
    report,
    report_ratio,
    rounds,
    run_to_end,
    running_server,
    timed,
    wait_until_idle,
)
from tests.support.git import Repository
from tests.support.redis import Node, Redis
from tests.support.requests import local_hosts

HOSTS, TASKS = 100, 10
PLAYBOOK = "- hosts: localhost\n  gather_facts: false\n  tasks: [ping: {}]\n"
MANY_RESULTS = f"{HOSTS * TASKS:,} results"
WORK = {
    "a ping": ({"module": "ping", "hosts": "localhost"}, 7),
    "a ping from a git project of 200 files": ({"project": "git", "playbook": "site.yml"}, 5),
    MANY_RESULTS: (
        {
            "hosts": "all",
            "inventory": local_hosts(*(f"host{number}" for number in range(HOSTS))),
            "tasks": [{"debug": {}}] * TASKS,
        },
        3,
    ),
}


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        broker = Redis(folder / "redis").start()
        stack.callback(broker.stop)
        node = Node(folder / "node", broker, "far").launch()
        stack.callback(node.destroy)
        server = stack.enter_context(running_server(**broker.settings))
        node.wait_until(server)
        files = {f"files/{number}": f"{number}\n" * 500 for number in range(200)}
        repository = Repository(folder / "git", files | {"site.yml": PLAYBOOK})
        server.save("/projects/git", git_url=repository.url)
        engine = server.processes("webapp.engine")

        for work, (request, usual_rounds) in WORK.items():
            times, engine_seconds = {None: [], "far": []}, []
            for _ in range(rounds(usual_rounds)):
                for queue, taken in times.items():
                    wait_until_idle(server), wait_until_idle(node)
                    before = cpu_seconds(engine)
                    taken.append(timed(partial(run_to_end, server, **request, queue=queue)))
                engine_seconds.append(cpu_seconds(engine) - before)
            report_ratio(f"{work} on a node", times["far"], times[None])
            if work == MANY_RESULTS:
                share = statistics.median(engine_seconds) / statistics.median(times["far"])
                report("the engine's CPU meanwhile", f"{share:.0%} of a core")
        wait_until_idle(node)
        report("an idle node with its spare worker", f"{megabytes(node.processes()):.0f} MB")
