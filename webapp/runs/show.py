"""A run as the API shows it."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from flask import request

from webapp.async_jobs.models import AsyncJob
from webapp.history.hits import HitOut
from webapp.history.search import hit_of
from webapp.rundir.vocabulary import AsyncStatus, Reason, Status
from webapp.runs.models import Kind, Run, Trigger
from webapp.storage.database import db
from webapp.web.api import PREFIX, Out, Time


class HostRecap(Out):
    ok: int
    changed: int
    failed: int
    unreachable: int
    skipped: int
    rescued: int
    ignored: int


class AsyncCounts(Out):
    running: int = 0
    finished: int = 0
    failed: int = 0
    lost: int = 0


class PromptOut(Out):
    id: int
    text: str
    secret: bool


class RunOut(Out):
    id: int
    name: str
    kind: Kind
    status: Status
    reason: Reason | None
    message: str | None
    rc: int | None
    user: str
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
    request: dict[str, Any]
    recap: dict[str, HostRecap]
    trigger: Trigger
    template: str | None
    project: str | None
    playbook: str | None
    commit: str | None
    queue: str | None
    rerun_of: int | None
    async_jobs: AsyncCounts = AsyncCounts()
    prompt: PromptOut | None
    hit: HitOut | None = None
    """In a list with `q`, where the text was found."""
    links: dict[str, str] = {}


def run_path(run_id: int) -> str:
    return f"{request.script_root}{PREFIX}/runs/{run_id}"


def show_run(run: Run) -> RunOut:
    return show_runs([run])[0]


def show_runs(runs: Sequence[Run]) -> list[RunOut]:
    counts: dict[int, dict[AsyncStatus, int]] = {run.id: {} for run in runs}
    of_these = (
        sa.select(AsyncJob.run_id, AsyncJob.status, sa.func.count())
        .where(AsyncJob.run_id.in_([run.id for run in runs if run.last_seq]))
        .group_by(AsyncJob.run_id, AsyncJob.status)
    )
    for run_id, status, count in db.session.execute(of_these):
        counts[run_id][status] = count
    shown = [RunOut.model_validate(run) for run in runs]
    for each in shown:
        path = run_path(each.id)
        each.async_jobs = AsyncCounts.model_validate(counts[each.id])
        each.hit = hit_of(each.id)
        each.links = {
            "self": path,
            **{part: f"{path}/{part}" for part in ("stream", "log", "results")},
            "page": f"{request.script_root}/runs/{each.id}",
        }
    return shown
