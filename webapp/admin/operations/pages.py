import shutil

import sqlalchemy as sa
from flask import Blueprint, Response

from webapp.admin.operations.metrics import CONTENT_TYPE, render_metrics
from webapp.core.problems import Unavailable
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Permission, requires
from webapp.runs.models import Run

pages = Blueprint("operations", __name__)

_LEAST_FREE_BYTES = 1 << 20


@pages.get("/healthz")
@requires(Permission.PUBLIC)
def health() -> dict[str, str]:
    """200 when runs can be accepted and started."""
    if shutil.disk_usage(settings().paths.root).free < _LEAST_FREE_BYTES:
        raise Unavailable("The instance's disk is full. Free some space.")
    # Changes nothing, but needs the write lock as accepting a run does.
    db.session.execute(sa.update(Run).where(Run.id == 0).values(rc=None))
    db.session.rollback()
    if not settings().paths.engine_is_up():
        raise Unavailable("The engine is not running. It starts by itself; see the server's log.")
    return {"status": "ok"}


@pages.get("/metrics")
@requires(Permission.READ_METRICS)
def metrics() -> Response:
    return Response(render_metrics(), content_type=CONTENT_TYPE)
