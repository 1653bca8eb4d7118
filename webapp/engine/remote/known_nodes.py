"""The nodes that have reported, and which of them can be counted on."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from webapp import __version__
from webapp.admin.nodes.node_list import NodeOut, NodeStatus
from webapp.core.storage.database import now
from webapp.engine.broker.messages import BEAT_SECONDS, Heartbeat

SILENT_SECONDS = 5 * BEAT_SECONDS

_LISTED_FOR = timedelta(days=1)


@dataclass
class Node:
    report: Heartbeat
    seen_at: datetime


class KnownNodes:
    def __init__(self, timeout: float, remembered: list[NodeOut]) -> None:
        self.clock = 0.0
        """Seconds of listening. It stands still while the broker is away, which is no node's
        fault."""
        self._timeout = max(timeout, SILENT_SECONDS)
        self._heard: dict[str, float] = {}
        self.nodes = {
            each.id: Node(
                Heartbeat(each.id, each.name, each.version, each.queues, each.slots, 0, each.cores),
                each.seen_at,
            )
            for each in remembered
        }

    def hear(self, node_id: str, report: Heartbeat | None = None) -> None:
        self._heard[node_id] = self.clock
        if report:
            self.nodes[node_id] = Node(report, now())

    def name_of(self, node_id: str) -> str:
        return self.nodes[node_id].report.name if node_id in self.nodes else node_id

    def is_overdue(self, heard_at: float) -> bool:
        return self.clock - heard_at > self._timeout

    def status_of(self, node_id: str) -> NodeStatus:
        heard_at = self._heard.get(node_id, 0)
        if self.is_overdue(heard_at):
            return NodeStatus.DOWN
        silence = self.clock - heard_at
        is_here = node_id in self._heard and node_id in self.nodes
        if is_here and silence <= SILENT_SECONDS and not self.nodes[node_id].report.is_leaving:
            return NodeStatus.UP
        return NodeStatus.SILENT

    def serving(self, queue: str) -> list[Heartbeat]:
        """Only those of our own version: another might not know a field of the job."""
        return [
            node.report
            for node_id, node in self.nodes.items()
            if queue in node.report.queues
            and node.report.version == __version__
            and self.status_of(node_id) is NodeStatus.UP
        ]

    def show(self, runs: dict[str, list[int]], is_in_touch: bool) -> list[NodeOut]:
        self.nodes = {k: v for k, v in self.nodes.items() if now() - v.seen_at < _LISTED_FOR}
        shown = []
        for node_id, node in self.nodes.items():
            status = self.status_of(node_id)
            if status is NodeStatus.UP and not is_in_touch:
                status = NodeStatus.SILENT
            more = {"id": node_id, "status": status, "runs": runs.get(node_id, [])}
            shown.append(NodeOut(**vars(node.report) | more, seen_at=node.seen_at))
        return shown
