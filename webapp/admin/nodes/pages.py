from flask import Blueprint, render_template

from webapp.admin.nodes.node_list import list_queues, read_roster
from webapp.core.settings import settings
from webapp.core.web.permissions import Permission, requires

pages = Blueprint("nodes", __name__)


@pages.get("/nodes")
@requires(Permission.READ_METRICS)
def index() -> str:
    roster = read_roster()
    return render_template(
        "admin/nodes/index.html",
        roster=roster,
        queues=list_queues(roster.nodes),
        has_broker=settings().broker_url is not None,
        default_queue=settings().default_queue,
    )
