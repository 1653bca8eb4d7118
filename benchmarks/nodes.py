"""What going through a node costs, against the same run on the server. All is on one machine."""

import json
import os
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import made_up_runs as made_up
from benchmarks.measuring import (
    in_terminal,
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
from webapp import features
from webapp.app import create_app
from webapp.core.settings import Settings
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import context_seeing
from webapp.engine.broker.messages import Events, Seal
from webapp.engine.ingest import store_events

HOSTS, TASKS = 50, 6
FLEET, BATCH = 10_000, 50
PLAYBOOK = "- hosts: localhost\n  gather_facts: false\n  tasks: [ping: {}]\n"
WORK = {
    "a ping": ({"module": "ping", "hosts": "localhost"}, 7),
    "a ping from a git project of 200 files": ({"project": "git", "playbook": "site.yml"}, 5),
    f"{HOSTS * TASKS} results": (
        {
            "hosts": "all",
            "inventory": local_hosts(*(f"host{number}" for number in range(HOSTS))),
            "tasks": [{"debug": {}}] * TASKS,
        },
        3,
    ),
}


def main():
    _through_a_node()
    _what_the_engine_can_take()


def _through_a_node():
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

        for work, (request, usual_rounds) in WORK.items():
            times = {None: [], "far": []}
            for _ in range(rounds(usual_rounds)):
                for queue, taken in times.items():
                    wait_until_idle(server), wait_until_idle(node)
                    taken.append(timed(partial(run_to_end, server, **request, queue=queue)))
            report_ratio(f"{work} on a node", times["far"], times[None])
        _what_ansible_can_give(server, folder)
        wait_until_idle(node)
        report("an idle node with its fork server", f"{megabytes(node.processes()):.0f} MB")


def _what_ansible_can_give(server, folder):
    """An upper bound: `debug` needs no connection and no module, but Ansible forks for it."""
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"debug": {}}] * TASKS}
    (folder / "play.yml").write_text(json.dumps([play]))
    hosts = ",".join(f"host{number}" for number in range(4 * HOSTS))
    before = os.times()
    in_terminal(server, "ansible-playbook", "-i", hosts, folder / "play.yml")
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    report("stock Ansible making results", f"{4 * HOSTS * TASKS / seconds:,.0f} in a second of CPU")


def _what_the_engine_can_take():
    """Made-up results, opened and stored as the engine does, for a run that has met its hosts."""
    features.load()
    seal = Seal("benchmark")
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        app = create_app(Settings(instance=Path(folder)))
        for hosts in (FLEET // 100, FLEET // 20, FLEET):
            with context_seeing(app, None):
                run = made_up.new_run(hosts)
                db.session.flush()
                store_events(run, _results(run, hosts))
                db.session.commit()
                seconds = 0.0
                for _ in range(20):
                    sealed = seal.close(Events("", "", 0, b"\n".join(_results(run, BATCH))))
                    before = time.process_time()
                    store_events(run, seal.open(sealed).lines.split(b"\n"))
                    db.session.commit()
                    seconds += time.process_time() - before
                work = f"storing results, {BATCH} at a time, in a run of {hosts:,} hosts"
                report(work, f"{20 * BATCH / seconds:,.0f} in a second of CPU")


def _results(run, count):
    events = [made_up.result_event("Task", f"web{n}", "ok", "x" * 500) for n in range(count)]
    return made_up.lines_of(events, now(), run.last_seq + 1)
