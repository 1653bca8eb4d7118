"""Answering with a run: at once, or when it has ended."""

from flask import Response

from webapp.core.web.api_blueprint import json_response
from webapp.rundir.vocabulary import Status
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.show import show_run
from webapp.runs.stream.waiting import WaitQuery, wait_for_end


def reply_with_run(run: Run, query: WaitQuery, at_once: int = 200) -> Response:
    status = at_once
    if query.wait is not None:
        if not run.status.ended:
            wait_for_end(run.id, query.wait)
            run = get_run(run.id)
        status = 200 if run.status.ended else 202
    if query.fail and run.status is not Status.SUCCESSFUL:
        status = 424
    return json_response(show_run(run), status)
