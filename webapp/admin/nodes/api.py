from webapp.admin.nodes.broker_settings import check_settings
from webapp.admin.nodes.node_list import NodeOut, QueueOut, list_queues, read_roster
from webapp.core.web.api_blueprint import Api
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, requires

api = Api("nodes")
api.record_once(lambda setup: check_settings(setup.app.config["PLAYDECK"]))


@api.get("/nodes")
@requires(Permission.READ_METRICS)
def nodes(query: AfterName) -> Page[NodeOut]:
    """List the nodes that have reported in the last day."""
    after = [node for node in read_roster().nodes if _place(node) > query.after]
    return page_of(sorted(after, key=_place), query, _place, lambda node: node)


@api.get("/queues")
@requires(Permission.READ_METRICS)
def queues(query: AfterName) -> Page[QueueOut]:
    """List the queues, with their nodes and their runs."""
    after = [queue for queue in list_queues(read_roster().nodes) if queue.name > query.after]
    return page_of(after, query, lambda queue: queue.name, lambda queue: queue)


def _place(node: NodeOut) -> str:
    return f"{node.name} {node.id}"
