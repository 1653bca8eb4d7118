"""A run as the API shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import request
from pydantic import Field

from webapp.core.web.api_blueprint import PREFIX, Out, Time
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.async_jobs.counts import AsyncCounts, count_async_jobs
from webapp.runs.models import Kind, Run, Trigger


class HostRecap(Out):
    ok: int
    changed: int
    failed: int
    unreachable: int
    skipped: int
    rescued: int
    ignored: int


class PromptOut(Out):
    id: int
    text: str
    secret: bool


class HitOut(Out):
    seq: int | None = Field(description="The result, unless the text is outside of any.")
    host: str | None
    task: str | None
    snippet: str
    start: int = Field(description="Where the text starts in the snippet, in characters.")
    end: int
    link: str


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
    ansible_version: str | None = Field(description="The ansible-core that ran it.")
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


def show_runs(runs: Sequence[Run], hits: Mapping[int, HitOut] | None = None) -> list[RunOut]:
    counts = count_async_jobs([run.id for run in runs if run.last_seq])
    shown = [RunOut.model_validate(run) for run in runs]
    for each in shown:
        path = run_path(each.id)
        each.async_jobs = counts.get(each.id, AsyncCounts())
        each.hit = hits.get(each.id) if hits else None
        each.links = {
            "self": path,
            **{part: f"{path}/{part}" for part in ("stream", "log", "results")},
            "page": f"{request.script_root}/runs/{each.id}",
        }
    return shown
