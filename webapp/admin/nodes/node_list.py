"""The nodes as the engine last saw them. It keeps this file, so no page waits for the broker."""

import json
from datetime import datetime
from enum import StrEnum, auto
from pathlib import Path

import sqlalchemy as sa
from pydantic import Field

from webapp import __version__
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.core.web.api_blueprint import Out, Time
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs.models import Run

REWRITE_SECONDS = 5

_STALE_SECONDS = 6 * REWRITE_SECONDS
_NO_NEWS = "The engine has not been in touch with it yet."


class NodeStatus(StrEnum):
    UP = auto()
    SILENT = auto()
    DOWN = auto()


class NodeOut(Out):
    id: str
    name: str
    status: NodeStatus = Field(description="A silent node gets no runs, and a down one loses them.")
    version: str
    queues: list[str]
    slots: int
    runs: list[int] = Field(description="The ids of the runs that it has now.")
    load: float = Field(description="Its machine's load average over a minute.")
    cores: int
    seen_at: Time

    @property
    def is_outdated(self) -> bool:
        """A node of another version gets no runs, since it may not know a field of the job."""
        return self.version != __version__


class QueueOut(Out):
    name: str
    nodes: int = Field(description="The nodes that serve it and are up.")
    slots: int = Field(description="Their slots, which they share among all their queues.")
    running: int
    queued: int


class Roster(Out):
    nodes: list[NodeOut] = []
    broker_trouble: str | None = _NO_NEWS
    written_at: datetime | None = None


def roster_file() -> Path:
    return settings().paths.root / "nodes.json"


def read_roster() -> Roster:
    if settings().broker_url is None:
        return Roster(broker_trouble=None)
    try:
        roster = Roster.model_validate(json.loads(roster_file().read_bytes()))
    except (OSError, ValueError):
        return Roster()
    if not roster.written_at or (now() - roster.written_at).total_seconds() > _STALE_SECONDS:
        roster.broker_trouble = _NO_NEWS
        for node in roster.nodes:
            node.status = NodeStatus.SILENT if node.status is NodeStatus.UP else node.status
    listed = sa.select(Run.id).where(
        Run.id.in_([key for node in roster.nodes for key in node.runs])
    )
    in_sight = set(db.session.scalars(listed))
    for node in roster.nodes:
        node.runs = [key for key in node.runs if key in in_sight]
    return roster


def list_queues(nodes: list[NodeOut]) -> list[QueueOut]:
    """Those that a node serves, that a run waits in, or that is the default."""
    unended = sa.select(Run.queue, Run.status).where(Run.status.in_(UNENDED), Run.queue != "")
    runs = db.session.execute(unended).all()
    names = {queue for node in nodes for queue in node.queues} | {run.queue for run in runs}
    usable = [node for node in nodes if node.status is NodeStatus.UP and not node.is_outdated]
    queues = []
    for name in sorted(filter(None, names | {settings().default_queue})):
        serving = [node for node in usable if name in node.queues]
        statuses = [run.status for run in runs if run.queue == name]
        queued = statuses.count(Status.QUEUED)
        queues.append(
            QueueOut(
                name=name,
                nodes=len(serving),
                slots=sum(node.slots for node in serving),
                running=len(statuses) - queued,
                queued=queued,
            )
        )
    return queues
