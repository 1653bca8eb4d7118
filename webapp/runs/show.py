"""A run as the API shows it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from flask import request
from pydantic import Field

from webapp.core.sizes import LARGE
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import Lane
from webapp.core.web.api_blueprint import PREFIX, Out, Time
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.async_jobs.counts import AsyncCounts, count_async_jobs
from webapp.runs.models import Kind, Run, RunDetails, StepStatus, Trigger
from webapp.runs.outputs import OUTPUT_COLUMNS
from webapp.runs.recap import add_up, recap_of
from webapp.runs.steps import message_of, outputs_of_steps, steps_of
from webapp.runs.trees.schema import TreeOut
from webapp.runs.trees.storing import about_trees


class HostRecap(Out):
    ok: int = Field(description="Tasks that succeeded, with those that changed or were ignored.")
    changed: int = Field(description="Tasks that changed something, or in a dry run would.")
    failed: int = Field(description="Tasks that failed, and were neither ignored nor rescued.")
    unreachable: int = Field(description="Tasks for which the host could not be reached.")
    skipped: int = Field(description="Tasks that were skipped.")
    rescued: int = Field(description="Failures that a `rescue` section took over.")
    ignored: int = Field(description="Failures that the playbook ignored.")


class TotalsOut(HostRecap):
    """The recap's counts over all hosts."""

    hosts: int = Field(description="Those that have a result.")
    failed_hosts: int = Field(description="Those that failed or were unreachable.")
    changed_hosts: int = Field(description="Those on which a task changed something, or would.")


class PromptOut(Out):
    id: int = Field(description="What an answer names, so that it cannot go to a later question.")
    text: str = Field(description="The question.")
    secret: bool = Field(description="Whether the answer is hidden as it is typed, and masked.")
    note: str | None = Field(None, description="Why the question is asked again, if it is.")


class HitOut(Out):
    seq: int | None = Field(description="The result, unless the text is outside of any.")
    host: str | None = Field(description="The host of that result.")
    task: str | None = Field(description="The task that the text belongs to.")
    snippet: str = Field(description="The text, with what is around it.")
    start: int = Field(description="Where the text starts in the snippet, in characters.")
    end: int = Field(description="Where it ends.")
    link: str = Field(description="The page that shows it.")


class DecisionOut(Out):
    user: str = Field(description="Who decided.")
    time: Time = Field(description="When.")
    decision: Literal["approved", "rejected"] = Field(description="What they decided.")
    comment: str | None = Field(description="What they wrote with it.")


class ProgressOut(Out):
    batch: int = Field(description="The current one, from 1.")
    batches: int = Field(description="How many the play has.")
    hosts_done: int = Field(description="Those that have come through it.")
    hosts: int = Field(description="All of the play's.")


class StoppingOut(Out):
    action: Literal["pause", "cancel"] = Field(description="What was asked for.")
    after: Literal["task", "batch"] = Field(description="What it finishes first.")
    user: str = Field(description="Who asked.")


class StepOut(Out):
    name: str = Field(description="Its name in the pipeline.")
    status: StepStatus = Field(description="That of its run, or `pending` or `skipped`.")
    run_id: int | None = Field(description="Its run, once it has been launched.")


class RunOut(Out):
    id: int = Field(description="Its number, which no other run ever gets.")
    name: str = Field(description="The name that it was given, or one made from what it runs.")
    kind: Kind = Field(description="`adhoc` for a module or tasks, `playbook` or `pipeline`.")
    status: Status = Field(description="Where it stands, or how it ended.")
    reason: Reason | None = Field(description="Why it has this status, if there is more to say.")
    message: str | None = Field(
        description="What went wrong, or what the playbook tolerated, in a sentence."
    )
    rc: int | None = Field(description="Ansible's exit code, if it came to give one.")
    user: str = Field(description="Who launched it. A schedule or a webhook is in brackets.")
    created_at: Time = Field(description="When it was accepted.")
    started_at: Time | None = Field(description="When it left the queue.")
    finished_at: Time | None = Field(description="When it ended.")
    request: dict[str, Any] = Field(description="What was asked for, with secrets masked.")
    recap: dict[str, HostRecap] = Field(description="Each host's counts, as in Ansible's recap.")
    totals: TotalsOut = Field(description="The recap, added up over all hosts.")
    outputs: dict[str, Any] = Field({}, description="The totals of `set_stats`, masked.")
    host_outputs: dict[str, dict[str, Any]] = Field({}, description="Those set for each host.")
    outputs_left_out: list[str] = Field([], description="The names of those that were too large.")
    check: bool = Field(description="Whether it is a dry run.")
    trigger: Trigger = Field(description="By which way it was launched.")
    template: str | None = Field(description="The template that it was launched from.")
    project: str | None = Field(description="The project whose files it uses.")
    playbook: str | None = Field(description="The project's playbook that it runs.")
    commit: str | None = Field(description="The commit of the project, if that is in git.")
    tree: TreeOut | None = Field(None, description="The folder that was sent with it to run in.")
    ansible_version: str | None = Field(description="The ansible-core that ran it.")
    sandboxed: bool | None = Field(description="Whether it ran in the sandbox. Null until then.")
    queue: str | None = Field(
        description="The queue of the node that runs it. Null for the server."
    )
    rerun_of: int | None = Field(description="The run that it repeats.")
    environment: str | None = Field(description="That of the inventory and credentials it uses.")
    not_before: Time | None = Field(description="It stays queued until this time.")
    decisions: list[DecisionOut] = Field(description="Its approval or rejection.")
    superseded_by: int | None = Field(description="The later run that has overtaken it.")
    continued_in: int | None = Field(
        description="Where its request goes on: a first dry run's apply, a stale apply's fresh dry "
        "run, or the pipeline that went on from it."
    )
    applies: int | None = Field(description="The dry run that it runs for real.")
    applied_in: int | None = Field(description="The latest run that applies this dry run.")
    second_look: int | None = Field(description="The dry run that an apply made before its start.")
    rechecks: int | None = Field(description="The apply whose second look it is.")
    apply_pending: bool = Field(description="Whether its apply is still to be launched by itself.")
    apply_refusal: str | None = Field(description="Why that launch was refused.")
    parent: int | None = Field(description="The pipeline of which it is a step.")
    steps: list[StepOut] | None = Field(None, description="A pipeline's steps that you may see.")
    async_jobs: AsyncCounts = Field(
        AsyncCounts(), description="How many of its async jobs have each status."
    )
    progress: ProgressOut | None = Field(description="How far its current play has got.")
    stopping: StoppingOut | None = Field(description="A pause or a cancel that is still to come.")
    prompt: PromptOut | None = Field(description="The question that it waits at.")
    hit: HitOut | None = Field(None, description="In a list with `q`, where the text was found.")
    warnings: list[str] = Field([], description="In a launch's answer, what it may supersede.")
    links: dict[str, str] = Field(
        {}, description="The paths of `self`, `stream`, `log`, `results` and `page`."
    )


_COLUMNS = RunOut.model_fields.keys() & Run.__table__.columns.keys()
_SIZE_PER_HOST = 100
_showing = Lane("showing", 1)  # A cancel's answer must not wait behind the reading of an upload.


def run_path(run_id: int) -> str:
    return f"{request.script_root}{PREFIX}/runs/{run_id}"


def show_run(run: Run) -> RunOut:
    return show_runs([run])[0]


def size_when_shown(run: Run) -> int:
    """Roughly, and without reading it. Of a live run only the request counts."""
    hosts = int((run.totals or {}).get("hosts", 0))
    return run.request_size + run.outputs_size + _SIZE_PER_HOST * hosts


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
    fields = {name: getattr(run, name) for name in _COLUMNS} | {
        "check": run.is_check,
        "stopping": run.stopping,
    }
    if run.totals is None:
        recap = recap_of(run)
        fields |= {"totals": add_up(recap), "recap": {} if brief else recap}
    if run.kind is Kind.PIPELINE:
        fields |= _of_pipeline(run, brief)
    return fields


def _of_pipeline(run: Run, brief: bool) -> dict[str, Any]:
    steps = [StepOut.model_validate(each, from_attributes=True) for each in steps_of(run.id)]
    fields: dict[str, Any] = {"steps": steps, "message": message_of(run)}
    if not brief:
        fields["outputs"] = outputs_of_steps(run.id)
        if run.is_partly_hidden:
            fields["request"] = run.bare_request
    return fields


def _with_details(fields: dict[int, dict[str, Any]]) -> list[RunOut]:
    columns = RunDetails.run_id, RunDetails.request, RunDetails.recap, *OUTPUT_COLUMNS
    rows = db.session.execute(sa.select(*columns).where(RunDetails.run_id.in_(fields)))
    stored = {row[0]: dict(zip(row._fields[1:], row[1:], strict=True)) for row in rows}
    for run_id, about in about_trees(
        [k for k, v in stored.items() if "tree" in v["request"]]
    ).items():
        stored[run_id]["tree"] = about
    # A run that has just been deleted is shown as it was listed.
    gone: dict[str, Any] = {"request": {}, "recap": {}}
    return [RunOut(**stored.get(run_id, gone) | each) for run_id, each in fields.items()]
