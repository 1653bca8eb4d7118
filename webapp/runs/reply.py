"""Answering with a run: at once, or when it has ended."""

import time
from functools import partial

from flask import Response

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import json_response
from webapp.rundir.vocabulary import Status
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.show import run_path, show_run
from webapp.runs.stream.waiting import WaitQuery, wait_for_end, wait_until


def reply_with_run(run: Run, query: WaitQuery, to_the_last: bool = False) -> Response:
    """With `to_the_last` or `fail`, a first dry run is followed into its apply."""
    follows, deadline = to_the_last or query.fail, time.monotonic() + (query.wait or 0)
    while True:
        if query.wait is not None and not run.status.ended:
            wait_for_end(run.id, deadline - time.monotonic())
        if follows and (run := get_run(run.id)).status is Status.SUCCESSFUL and run.apply_pending:
            wait_until(run.id, partial(_is_settled, run.id), deadline - time.monotonic())
        run = get_run(run.id) if query.wait is not None else run
        if not (follows and (later := db.session.get(Run, run.goes_on_in or 0))):
            break
        run = later
    is_over = run.status.ended and not (
        follows and run.status is Status.SUCCESSFUL and run.apply_pending
    )
    is_good = (
        is_over and run.status is Status.SUCCESSFUL and not (run.apply_refusal or run.goes_on_in)
    )
    status = 424 if query.fail and not is_good else 200 if is_over or query.wait is None else 202
    return json_response(
        show_run(run), status, **({"Location": run_path(run.id)} if follows else {})
    )


def _is_settled(run_id: int) -> bool:
    return not get_run(run_id).apply_pending
