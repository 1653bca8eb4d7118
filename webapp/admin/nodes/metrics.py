"""The nodes' and queues' share of /metrics."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric

from webapp.admin.nodes.roster import NodeStatus, list_queues, read_roster
from webapp.core.settings import settings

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


def node_metrics() -> Iterator[Metric]:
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
