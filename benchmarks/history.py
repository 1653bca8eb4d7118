"""How the history scales, each figure beside its baseline: `python -m benchmarks.history`."""

import argparse
import json
import logging
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from statistics import median, quantiles

from benchmarks import made_up_runs as made_up
from benchmarks.made_up_fleet import facts_of, store_gathering
from tests.support.machine import BIN, clean_environment
from tests.support.requests import local_hosts
from tests.support.server import Server
from tests.support.users import new_user
from tests.support.waiting import wait_for
from webapp import features
from webapp.app import create_app
from webapp.core.settings import Settings
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import context_seeing
from webapp.engine.ingest import store_events
from webapp.history.indexing import update_index
from webapp.rundir.events import end_event
from webapp.rundir.vocabulary import Status
from webapp.runs import signals
from webapp.runs.models import Run

PARTS = ("scale", "size", "ingest", "fleet")

_RUNS_AT_ONCE = 500
_ROUNDS = 41
_FLEET_ROUNDS = 15
_HOSTS = 10
# Every run has each of these words, and none has them in this order, so every run is read.
_SLOW_SEARCH = "running active queue"
_ABOUT_WHAT_IS_HIDDEN = {
    "the list by a hidden host": "/api/v1/runs?host=web4",
    "the list by a hidden template": "/api/v1/runs?template=deploy-4",
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000, help="runs in the smaller history")
    parser.add_argument("--large", type=int, default=100_000, help="runs in the larger history")
    parser.add_argument("--results", type=int, default=3000, help="results in the run to weigh")
    parser.add_argument("--hosts", type=int, default=5000, help="hosts in the fleet")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--keep", type=Path, help="a folder in which the histories are kept")
    options = parser.parse_args(arguments)
    logging.disable(logging.INFO)
    features.load()
    parts = options.only or PARTS
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if "scale" in parts:
            _scale(options.keep or folder, options.small, options.large)
        if "size" in parts:
            _size(folder, options.results)
        if "ingest" in parts:
            _ingest(folder)
        if "fleet" in parts:
            _fleet((options.keep or folder) / f"{options.hosts}-hosts", options.hosts)


def _scale(folder, small, large):
    histories = [folder / f"{size}-runs" for size in (small, large)]
    for history, size in zip(histories, (small, large), strict=True):
        _fill(history, size)
    with ExitStack() as stack:
        servers = [stack.enter_context(_serving(each)) for each in histories]
        sizes = f"{small:,} runs | {large:,} runs"
        _compare(f"an admin, median of {_ROUNDS} | {sizes}", servers, _requests(small))
        _compare(
            f"a member of one environment in ten, median of {_ROUNDS} | {sizes}",
            [_member_of_one(each) for each in servers],
            _requests(small) | _ABOUT_WHAT_IS_HIDDEN,
        )
        _stream_beside_search(servers[1])


def _compare(heading, clients, requests):
    print(f"\n| {heading} | ratio |\n|---|---|---|---|")
    for label, path in requests.items():
        # In turns, so that whatever else the machine does weighs on both alike.
        rounds = [[_seconds(each, path) for each in clients] for _ in range(_ROUNDS)]
        few, many = (1000 * median(each) for each in zip(*rounds, strict=True))
        print(f"| {label} | {few:.1f} ms | {many:.1f} ms | {many / few:.2f} |", flush=True)


def _member_of_one(server):
    """Of the one that has web10, deploy-10 and the rare word."""
    member, own = new_user(server, "viewer"), made_up.ENVIRONMENTS[0]
    for name in made_up.ENVIRONMENTS:
        server.save(f"/environments/{name}", members={member.name: "viewer"} if name == own else {})
    assert {run["environment"] for run in member.get("/runs").json()["items"]} == {own}
    return member


def _requests(small):
    day = (made_up.FIRST_DAY + timedelta(days=2)).date()
    return {
        "the list": "/api/v1/runs",
        "the list by status and template": "/api/v1/runs?status=failed&template=deploy-10"
        "&per_page=20",
        "the list by two statuses": "/api/v1/runs?status=failed,successful",
        "the list by host": "/api/v1/runs?host=web10&per_page=20",
        "the list of an early day": f"/api/v1/runs?since={day}&until={day + timedelta(days=1)}",
        "a deep page": f"/api/v1/runs?before={small // 20}",
        "the hosts": "/api/v1/hosts",
        "a host's results": "/api/v1/hosts/web10/results",
        "a host's page": "/hosts/web10",
        "the changes": "/api/v1/changes",
        "a host's changes": "/api/v1/changes?host=web10&per_page=20",
        "the changes of a file": "/api/v1/changes?path=/etc/shop/shop.ini",
        "the changes in a folder": "/api/v1/changes?path=/etc",
        "a template's trends": "/api/v1/trends?template=deploy-10",
        "a search for a rare word": f"/api/v1/runs?q={made_up.RARE_WORD}",
        "a search for a common word": "/api/v1/runs?q=migration",
        "a search for one checksum among many": f"/api/v1/runs?q={made_up.RARE_CHECKSUM}",
    }


def _fleet(instance, hosts):
    """Each list of hosts with facts, beside the same list without."""
    with _inside(instance):
        if not db.session.query(Run).count():
            facts = {f"web{number}": facts_of(number) for number in range(hosts)}
            start = time.process_time()
            store_gathering(facts)
            print(f"\nStoring a gathering takes {time.process_time() - start:.1f} s.")
            update_index()
        db.engine.dispose()
    columns = "facts=distribution,kernel,default_ipv4.address"
    lists = {
        "the API": "/api/v1/hosts?",
        "the API, 1,000 at once": "/api/v1/hosts?per_page=1000&",
        "the CSV": "/api/v1/hosts.csv?",
        "the page, with its counts": "/hosts?",
    }
    asked = {"3 facts": columns, "3 facts, 1 filter": f"{columns}&fact=distribution=Debian"}
    print(f"\n| {hosts:,} hosts, median of {_FLEET_ROUNDS} | plain | with facts | ratio |")
    print("|---|---|---|---|")
    with _serving(instance) as server:
        for (label, path), (what, query) in product(lists.items(), asked.items()):
            paths = path.rstrip("?&"), path + query
            rounds = [[_seconds(server, each) for each in paths] for _ in range(_FLEET_ROUNDS)]
            plain, full = (1000 * median(each) for each in zip(*rounds, strict=True))
            figures = f"{plain:.0f} ms | {full:.0f} ms | {full / plain:.2f}"
            print(f"| {label}: {what} | {figures} |", flush=True)


def _seconds(server, path):
    start = time.perf_counter()
    server.get(server.url + path).raise_for_status()
    return time.perf_counter() - start


def _stream_beside_search(server):
    quiet = _delays(server)
    done, searches = threading.Event(), []

    def keep_searching():
        while not done.is_set():
            start = time.perf_counter()
            server.get("/runs", params={"q": _SLOW_SEARCH})
            searches.append(time.perf_counter() - start)

    searcher = threading.Thread(target=keep_searching)
    searcher.start()
    busy = _delays(server)
    done.set()
    searcher.join()
    print("\n| from a result to its viewer | median | 95th percentile |\n|---|---|---|")
    for label, each in (("alone", quiet), (f"beside a {median(searches):.1f} s search", busy)):
        print(
            f"| {label} | {median(each):.0f} ms | {quantiles(each, n=20)[-1]:.0f} ms |", flush=True
        )


def _delays(server):
    run = server.start(hosts="localhost", tasks=[{"command": "sleep 0.03"}] * 40)
    return [
        1000 * (datetime.now(UTC) - datetime.fromisoformat(event["time"])).total_seconds()
        for event in run.stream()
        if event["type"] == "result"
    ]


def _size(folder, results):
    """One real playbook, through playdeck and through ansible-runner alone."""
    names = [f"web{number}" for number in range(_HOSTS)]
    message = "{{ inventory_hostname }} has {{ (inventory_hostname ~ STEP) | hash('sha1') }}"
    tasks = [
        {"name": f"Step {step}", "debug": {"msg": message.replace("STEP", str(step))}}
        for step in range(results // _HOSTS)
    ]
    plays = [{"hosts": "all", "gather_facts": False, "tasks": tasks}]
    used = (
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    with _serving(folder / "size") as server:
        before = server.sql(used)[0][0]
        run = server.start(plays=plays, inventory=local_hosts(*names))
        wait_for(lambda: not server.sql("SELECT 1 FROM search_backlog"), "the index", seconds=1800)
        assert len(run.results(per_page=1000)) == len(tasks) * _HOSTS
        ours = server.sql(used)[0][0] - before

    private = folder / "runner"
    (private / "project").mkdir(parents=True)
    (private / "project" / "site.yml").write_text(json.dumps(plays))
    (private / "inventory").write_text("".join(f"{n} ansible_connection=local\n" for n in names))
    environment = clean_environment() | {"HOME": str(private)}
    environment["PATH"] = f"{BIN}:{environment['PATH']}"
    command = [sys.executable, "-m", "ansible_runner", "run", private, "-p", "site.yml", "-q"]
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True)
    theirs = sum(each.stat().st_size for each in private.glob("artifacts/**/*") if each.is_file())
    print(f"\nA run of {results:,} results takes {ours:,} bytes, the index included.")
    print(f"ansible-runner's artifacts take {theirs:,}. Ratio: {ours / theirs:.2f}.", flush=True)


def _ingest(folder):
    """Processor time, which other work on the machine does not stretch."""

    def store(events, batch):
        run = made_up.new_run(0)
        db.session.commit()
        lines = made_up.lines_of([*events, end_event(Status.SUCCESSFUL)], now())
        start = time.process_time()
        for first in range(0, len(lines), batch):
            store_events(run, lines[first : first + batch])
            db.session.commit()
        return time.process_time() - start

    def index():
        start = time.process_time()
        update_index()
        return time.process_time() - start

    many = [
        made_up.result_event(f"Step {number // 200}", host, "ok", f"line {number}")
        for number, host in enumerate(made_up.HOSTS * 200)
    ]
    chance = random.Random(0)
    output = "".join(f"GET /item/{chance.randrange(10**9)} 200\n" for _ in range(450_000))
    huge = [made_up.result_event("Read the log", "web1", "ok", output)]
    with _inside(folder / "ingest"):
        with signals.events_stored.muted():
            bare = len(many) / store(many, 2000)
        index()
        rate, index_rate = len(many) / store(many, 2000), len(many) / index()
        print(f"\nIngest stores {rate:,.0f} events a second; {bare:,.0f} with no history by host.")
        print(f"Indexing, beside it, takes {index_rate:,.0f} events a second.")
        size = len(json.dumps(huge)) / 1e6
        print(
            f"A result of {size:.0f} MB: {store(huge, 1):.1f} s to store, {index():.1f} s to index."
        )


def _fill(instance, size):
    with _inside(instance):
        numbers = range(db.session.query(Run).count(), size)
        for start in range(0, len(numbers), _RUNS_AT_ONCE):
            made_up.store_runs(numbers[start : start + _RUNS_AT_ONCE], made_up.ENVIRONMENTS)
            update_index()
            db.session.close()
        db.engine.dispose()


def _inside(instance):
    return context_seeing(create_app(Settings(instance=instance)), None)


@contextmanager
def _serving(instance):
    server = Server(instance.with_name(f"{instance.name}-server"), instance=instance)
    try:
        yield server.up()
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
