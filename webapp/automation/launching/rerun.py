"""Running a past request again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.automation.launching.launch import launch
from webapp.automation.launching.pipeline_plan import PipelinePlan
from webapp.automation.launching.rules import InheritedInput, PlannedLaunch
from webapp.core.problems import Conflict, Invalid
from webapp.core.reading.fields import Line, Schema, validate
from webapp.core.storage.database import db
from webapp.resources.credentials.schema import Word
from webapp.rundir.vocabulary import Status
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin, stored_request
from webapp.runs.models import Kind, Run, Step
from webapp.runs.request import Patterns, RunRequest, Verbosity, exactly
from webapp.runs.retry import hosts_to_retry


class RerunIn(Schema):
    only: Literal["failed"] | None = Field(
        None,
        description="Only the hosts that failed, were unreachable or did not finish. "
        "A pipeline goes on from the steps that did not succeed.",
    )
    ref: Word | None = None
    limit: Patterns | None = None
    check: bool | None = None
    verbosity: Verbosity | None = None
    start_at_task: Line | None = None


def rerun(
    run: Run,
    changes: RerunIn,
    origin: Origin,
    check: Callable[[PlannedLaunch], None] = lambda _planned: None,
) -> Run:
    require_control(run, origin.by)
    request = stored_request(run) | changes.model_dump(exclude={"only"}, exclude_none=True)
    request.pop("not_before", None)
    if run.kind is Kind.PIPELINE:
        inherited = _of_pipeline(run, changes)
    else:
        if changes.only:
            if changes.limit:
                raise Invalid("limit", "Give `only` or `limit`, not both.")
            request["limit"] = [exactly(host) for host in hosts_to_retry(run)]
        commit = None if changes.ref else run.commit
        inherited = inherit(run, request, commit, changes.limit is None)
    origin = replace(origin, rerun_of=run.id, name=run.name)
    return launch(validate(RunRequest, request), origin, inherited, check)


def inherit(run: Run, request: dict[str, Any], commit: str | None, limit: bool) -> InheritedInput:
    """What a new run takes from this one. With no template, that goes into `request`."""
    if run.template:
        # Apart from the request, so that the template's rules judge only what a person chose.
        secret, waits = run.request.get("secret_vars", {}), _comes_of_an_approval_step(run)
        return InheritedInput(run.project, commit, limit, secret, step_needs_approval=waits)
    if commit:
        request["ref"] = commit
    if "tree" in request:
        request["tree"] = run.id
        request.pop("tree_base", None)
    return InheritedInput()


def _comes_of_an_approval_step(run: Run | None) -> bool:
    """Or a rerun would do at once what was rejected, or what was approved only as a dry run."""
    while run and not run.parent:
        run = db.session.get(Run, run.rerun_of or run.applies or 0)
    if run is None:
        return False
    waited = sa.select(Step.approval).filter_by(pipeline_id=run.parent, run_id=run.id)
    return bool(db.session.scalar(waited) or db.session.get_one(Run, run.parent).decisions)


def _of_pipeline(run: Run, changes: RerunIn) -> InheritedInput:
    plan = PipelinePlan.of(run.id)
    commits = {} if changes.ref else plan.commits
    inherited = InheritedInput(secret_answers=plan.answers.secret, commits=commits)
    if not changes.only:
        return inherited
    for name in changes.as_given().keys() - {"only", "verbosity"}:
        raise Invalid(name, "A pipeline goes on as it began. Leave this out, or run all of it.")
    if not run.status.ended or run.status is Status.SUCCESSFUL:
        raise Conflict(f"Run {run.id} is {run.status}, so it has no step to go on from.")
    return replace(inherited, goes_on_from=run.id, branches=plan.branches)
