"""Prometheus metrics. They are read from the database, so a restart resets none of them."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain
from pathlib import Path

import sqlalchemy as sa
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from webapp.accounts.standings import sees_every_environment
from webapp.admin.nodes.node_list import NodeStatus, list_queues, read_roster
from webapp.automation.launch.models import Terms
from webapp.automation.templates.models import Template
from webapp.core.settings import settings, this_app
from webapp.core.storage.database import db, now
from webapp.core.storage.off_loop import off_loop
from webapp.core.web.permissions import current_actor
from webapp.history.models import HostDrift
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.models import Run
from webapp.runs.stream.tails import tails_of

_OF_A_NODE = {
    "up": "1 if the node takes runs.",
    "slots": "How many runs the node may have at once.",
    "runs": "The runs that the node has.",
    "load": "The load average of the node's machine.",
}
_OF_A_QUEUE = {
    "nodes": "The nodes that serve the queue and are up.",
    "running": "The queue's runs that have started.",
    "queued": "The queue's runs that wait.",
}
CONTENT_TYPE = CONTENT_TYPE_LATEST
_SECONDS_BETWEEN_MEASUREMENTS = 300


def render_metrics() -> bytes:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Server())
    return generate_latest(registry)


class _Server(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _runs()
        yield from _templates()
        config = settings()
        polled = sa.select(sa.func.count(Run.id)).join_from(AsyncJob, Run)
        polled = polled.where(AsyncJob.next_check_at.is_not(None))
        streams = tails_of(this_app()).open_streams
        for name, meaning, value in (
            ("run_slots", "How many runs may go on at once.", config.max_runs),
            ("async_jobs_running", "Async jobs being followed.", db.session.scalar(polled) or 0),
            ("open_streams", "Streams and waiting requests in this process.", streams),
            ("engine_up", "1 if the engine is running.", config.paths.engine_is_up()),
            ("database_bytes", "The database's size.", config.paths.database.stat().st_size),
            ("cache_bytes", "Fetched projects, runtimes and other caches.", _cache_bytes()),
            ("disk_free_bytes", "Free space for the instance.", _free_bytes()),
        ):
            yield GaugeMetricFamily(f"playdeck_{name}", meaning, value=float(value))
        yield from _node_metrics()


def _runs() -> Iterator[Metric]:
    by_status = sa.select(Run.status, sa.func.count()).group_by(Run.status)
    counts = dict(db.session.execute(by_status).all())
    runs = GaugeMetricFamily("playdeck_runs", "Runs in the history.", labels=["status"])
    for status in Status:
        runs.add_metric([status], counts.get(status, 0))
    yield runs

    if sees_every_environment(current_actor()):  # Deleted runs count too, so it cannot be split.
        last = db.session.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'runs'"))
        yield CounterMetricFamily("playdeck_runs_accepted", "Runs ever accepted.", value=last or 0)

    is_due = Run.reason.is_(None) | Run.reason.not_in([Reason.SCHEDULED, Reason.FROZEN])
    since = sa.func.max(Run.created_at, sa.func.coalesce(Run.not_before, Run.created_at))
    first = sa.select(since).where(Run.status == Status.QUEUED, is_due).order_by(Run.id).limit(1)
    waited = (now() - (db.session.scalar(first) or now())).total_seconds()
    meaning = "How long the oldest queued run has waited."
    yield GaugeMetricFamily("playdeck_queue_wait_seconds", meaning, value=max(waited, 0))


def _templates() -> Iterator[Metric]:
    """A template that has never succeeded has 0, so that an alert on its age fires."""
    meaning = "When the template's last successful run ended, as a Unix time."
    successes = GaugeMetricFamily(
        "playdeck_template_last_success_seconds", meaning, labels=["template", "check"]
    )
    meaning = "Hosts that the template's dry runs have found drifted, and that still are."
    drifted = GaugeMetricFamily("playdeck_template_drifted_hosts", meaning, labels=["template"])
    found = sa.select(Run.template, sa.func.count(HostDrift.host.distinct())).join_from(
        HostDrift, Run
    )
    counts = dict(db.session.execute(found.group_by(Run.template)).all())
    # A dry run that went first counts as a real one if it left nothing to apply.
    is_real = ~Run.is_check | sa.exists().where(Terms.run_id == Run.id, Terms.stands_for_apply)

    def last(*where: sa.ColumnElement[bool]) -> sa.ScalarSelect[datetime | None]:
        good = Run.template == Template.name, Run.status.concat("") == Status.SUCCESSFUL.value
        latest = sa.select(Run.finished_at).where(*good, *where).order_by(Run.id.desc())
        return latest.limit(1).scalar_subquery()

    each_template = sa.select(Template.name, last(is_real), last(Run.is_check.is_(True)))
    for name, *times in db.session.execute(each_template):
        for check, ended in zip(("false", "true"), times, strict=True):
            successes.add_metric([name, check], ended.timestamp() if ended else 0)
        drifted.add_metric([name], counts.get(name, 0))
    yield from (successes, drifted)


def _cache_bytes() -> int:
    paths, period = settings().paths, int(time.monotonic() // _SECONDS_BETWEEN_MEASUREMENTS)
    return off_loop(_size_on_disk, (paths.cache, paths.project_caches), period)


@lru_cache(maxsize=1)
def _size_on_disk(folders: tuple[Path, ...], _period: int) -> int:
    """Copies that are hard links count once."""
    sizes = {}
    for parent, _, names in chain.from_iterable(map(os.walk, folders)):
        for name in names:
            with suppress(OSError):
                found = os.lstat(os.path.join(parent, name))
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())


def _free_bytes() -> int:
    return shutil.disk_usage(settings().paths.root).free


def _node_metrics() -> Iterator[Metric]:
    if settings().broker_url is None:
        return
    roster = read_roster()
    meaning = "1 if the engine reaches the broker."
    yield GaugeMetricFamily("playdeck_broker_up", meaning, value=int(not roster.broker_trouble))
    for name, meaning in _OF_A_NODE.items():
        family = GaugeMetricFamily(f"playdeck_node_{name}", meaning, labels=["node", "id"])
        for node in roster.nodes:
            values = dict(node, up=node.status is NodeStatus.UP, runs=len(node.runs))
            family.add_metric([node.name, node.id], float(values[name]))
        yield family
    queues = list_queues(roster.nodes)
    for name, meaning in _OF_A_QUEUE.items():
        family = GaugeMetricFamily(f"playdeck_queue_{name}", meaning, labels=["queue"])
        for queue in queues:
            family.add_metric([queue.name], getattr(queue, name))
        yield family
