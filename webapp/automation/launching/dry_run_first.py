"""Answering a launch that `dry_run_first` has made a dry run, whose success is not yet a deploy."""

import time

import sqlalchemy as sa
from flask import Response

from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import json_response
from webapp.rundir.vocabulary import Status
from webapp.runs.enqueue import stored_request
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.reply import reply_with_run
from webapp.runs.show import run_path, show_run
from webapp.runs.stream.waiting import WaitQuery, wait_for_end, wait_until


def was_made_a_dry_run(run: Run) -> bool:
    if run.applied_in:  # An idempotency key may bring a run back long after.
        return not stored_request(run).get("check")
    return bool(run.apply_pending or run.apply_refusal)


def afterword(dry_run: Run) -> str:
    return (
        f"run {dry_run.id} was only the dry run. An apply follows, unless it is refused: "
        f"{settings().run_url(dry_run.id)}\n"
    )


def reply_with_apply(dry_run_id: int, seconds: float) -> Response:
    """200 only if the apply has succeeded in time. With no apply, it is about the dry run."""
    deadline = time.monotonic() + seconds

    def time_left() -> float:
        return max(0, deadline - time.monotonic())

    wait_for_end(dry_run_id, time_left())
    if get_run(dry_run_id).status is Status.SUCCESSFUL:
        pending = sa.select(Run.apply_pending).filter_by(id=dry_run_id)
        wait_until(dry_run_id, lambda: not db.session.scalar(pending), time_left())
    dry_run = get_run(dry_run_id)
    if not dry_run.applied_in:
        return json_response(show_run(dry_run), 424)
    apply = get_run(dry_run.applied_in)
    response = reply_with_run(apply, WaitQuery(wait=time_left(), fail=True))
    response.headers["Location"] = run_path(apply.id)
    return response
