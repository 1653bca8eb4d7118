from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.light_server import LightServer
from tests.support.redis import Node, Redis


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """A server, its broker, and one node that serves the queue `far`."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        broker = Redis(folder / "redis").start()
        stack.callback(broker.stop)
        node = Node(folder / "node", broker, "far", max_runs=2).launch()
        stack.callback(node.destroy)
        server = LightServer(folder / "server", node_timeout=15, **broker.settings)
        stack.callback(server.destroy)
        node.wait_until(server.up())
        yield SimpleNamespace(server=server, broker=broker, node=node)


@pytest.fixture
def broker(tmp_path):
    own = Redis(tmp_path / "redis").start()
    yield own
    own.stop()


@pytest.fixture
def new_node(tmp_path):
    nodes = []

    def make(broker, *queues, **settings):
        nodes.append(Node(tmp_path / f"node{len(nodes)}", broker, *queues, **settings))
        return nodes[-1].launch()

    yield make
    for each in nodes:
        each.destroy()
