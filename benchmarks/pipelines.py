"""The gap between a pipeline's steps, against a whole ping."""

import statistics
from datetime import datetime
from itertools import pairwise

from benchmarks.measuring import (
    report_ratio,
    rounds,
    run_to_end,
    running_server,
    timed,
    wait_until_idle,
)
from tests.support.client import Run
from tests.support.git import Repository

PING = {"module": "ping", "hosts": "localhost"}
STEPS = 5


def main():
    with running_server() as server:
        repository = Repository(server.folder / "ops", {"README": ""})
        server.save("/projects/ops", git_url=repository.url)
        for work, ping in {"": PING, ", from a git project": PING | {"project": "ops"}}.items():
            server.save("/templates/ping", run=ping)
            steps = [{"name": f"step {each}", "template": "ping"} for each in range(STEPS)]
            server.save("/templates/pings", steps=steps)
            server.run(template="pings")
            gaps, pings = [], []
            for _ in range(rounds(11)):
                wait_until_idle(server)
                pings.append(timed(lambda ping=ping: run_to_end(server, **ping)))
                gaps.append(statistics.mean(gaps_in(server.run(template="pings"))))
            report_ratio(f"the gap between two steps, against a ping{work}", gaps, pings)


def gaps_in(pipeline):
    """From one step's `end` event to the first event of the next one's worker."""
    assert pipeline["status"] == "successful", pipeline
    events = [Run(pipeline.client, {"id": step["run_id"]}).events() for step in pipeline["steps"]]
    for earlier, later in pairwise(events):
        ended, began = (datetime.fromisoformat(each["time"]) for each in (earlier[-1], later[0]))
        yield (began - ended).total_seconds()
