"""A run as the API shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from flask import request
from pydantic import Field

from webapp.core.sizes import LARGE
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import Lane
from webapp.core.web.api_blueprint import PREFIX, Out, Time
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.async_jobs.counts import AsyncCounts, count_async_jobs
from webapp.runs.models import Kind, Run, RunDetails, Trigger
from webapp.runs.recap import add_up, recap_of


class HostRecap(Out):
    ok: int
    changed: int
    failed: int
    unreachable: int
    skipped: int
    rescued: int
    ignored: int


class TotalsOut(HostRecap):
    """The recap's counts over all hosts."""

    hosts: int
    failed_hosts: int = Field(description="Those that failed or were unreachable.")
    changed_hosts: int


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
    totals: TotalsOut
    check: bool = Field(description="Whether it is a dry run.")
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


_COLUMNS = RunOut.model_fields.keys() & Run.__table__.columns.keys()
_SIZE_PER_HOST = 100
_showing = Lane("showing", 1)  # A cancel's answer must not wait behind the reading of an upload.


def run_path(run_id: int) -> str:
    return f"{request.script_root}{PREFIX}/runs/{run_id}"


def show_run(run: Run) -> RunOut:
    return show_runs([run])[0]


def size_when_shown(run: Run) -> int:
    """Roughly, and without reading it. Of a live run only the request counts."""
    return run.request_size + _SIZE_PER_HOST * int((run.totals or {}).get("hosts", 0))


def show_runs(
    runs: Sequence[Run], hits: Mapping[int, HitOut] | None = None, brief: bool = False
) -> list[RunOut]:
    counts = count_async_jobs([run.id for run in runs if run.last_seq])
    fields = {run.id: _own_fields(run, brief) for run in runs}
    if brief:
        shown = [RunOut(request={}, **{"recap": {}} | each) for each in fields.values()]
    elif sum(map(size_when_shown, runs)) < LARGE:
        shown = _with_details(fields)
    else:
        shown = _showing.run(_with_details, fields)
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


def _own_fields(run: Run, brief: bool) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in _COLUMNS} | {"check": run.is_check}
    if run.totals is None:
        recap = recap_of(run)
        fields |= {"totals": add_up(recap), "recap": {} if brief else recap}
    return fields


def _with_details(fields: dict[int, dict[str, Any]]) -> list[RunOut]:
    columns = RunDetails.run_id, RunDetails.request, RunDetails.recap
    rows = db.session.execute(sa.select(*columns).where(RunDetails.run_id.in_(fields)))
    stored = {run_id: {"request": asked, "recap": recap} for run_id, asked, recap in rows}
    # A run that has just been deleted is shown as it was listed.
    gone: dict[str, Any] = {"request": {}, "recap": {}}
    return [RunOut(**stored.get(run_id, gone) | each) for run_id, each in fields.items()]
