"""Running on only some of an earlier run's hosts: which it left to do, and what those need."""

import json
from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.rundir.events import Event
from webapp.runs.chunks import LineReader, events_with
from webapp.runs.models import Run, RunHost
from webapp.runs.recap import recap_of

_THE_SERVER = ("localhost", "127.0.0.1")


def hosts_to_retry(run: Run) -> tuple[set[str], set[str]]:
    """Those that failed, and those that were only stopped."""
    if not run.status.ended:
        raise Conflict(f"Run {run.id} has not ended, so its failed hosts are not known yet.")
    unfinished = sa.select(RunHost.host).where(RunHost.run_id == run.id, ~RunHost.finished)
    failed = {
        host for host, counts in recap_of(run).items() if counts["failed"] + counts["unreachable"]
    }
    if not ((stopped := set(db.session.scalars(unfinished)) - failed) or failed):
        raise Conflict(f"No host failed or was left unfinished in run {run.id}.")
    return failed, stopped


def finished_hosts(run: Run) -> set[str]:
    finished = sa.select(RunHost.host).where(RunHost.run_id == run.id, RunHost.finished)
    return set(db.session.scalars(finished))


def end_of(run: Run) -> Event:
    """Its `end` event. Empty if it has not ended."""
    return json.loads(LineReader(run.id).line(run.last_seq)) if run.status.ended else {}


def handlers_due(run: Run | None) -> dict[str, list[str]]:
    """For a job that repeats or applies it: see `Job.handlers_due`."""
    while run:
        if "handlers_due" in (end := end_of(run)):
            return dict(end["handlers_due"])
        run = db.session.get(Run, run.rerun_of or run.applies or 0)  # No worker has ended it.
    return {}


def local_helpers(run: Run) -> set[str]:
    """localhost, if it has a play of its own. Such a play prepares the others, or winds them up."""
    on_the_server = sa.select(RunHost.host).where(
        RunHost.run_id == run.id, RunHost.host.in_(_THE_SERVER)
    )
    if not (local := set(db.session.scalars(on_the_server))):
        return set()
    plays = by_size(run.stored_bytes, lambda: list(events_with(run.id, b'"targeted_hosts"')))
    return {
        host
        for play in plays
        if local >= {*play.get("hosts", [])}
        for host in play.get("hosts", [])
    }


def left_behind(run: Run, hosts: Collection[str]) -> list[tuple[list[str], list[str]]]:
    """For a job on these hosts: see `Job.left_behind`."""
    return by_size(run.stored_bytes, _variables_set, run.id, set(hosts))


def _variables_set(run_id: int, but_on: set[str]) -> list[tuple[list[str], list[str]]]:
    names: dict[str, set[str]] = defaultdict(set)
    for event in events_with(run_id, b'"ansible_facts"', b'"register"'):
        if "result" in event and event["host"] not in but_on:
            facts = event["result"].get("ansible_facts")
            own = {*(facts if isinstance(facts, dict) else ()), event.get("register", "")} - {""}
            is_gathering = any(name.startswith("ansible_") for name in own)
            names[event["host"]] |= own | ({"ansible_facts"} if is_gathering else set())
    alike = defaultdict(list)
    for host, its_names in names.items():
        alike[frozenset(its_names)].append(host)
    return [(hosts, sorted(each)) for each, hosts in alike.items()]
