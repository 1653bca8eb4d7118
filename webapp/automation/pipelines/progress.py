"""Keeping a pipeline's steps in line with their runs, and deciding which come next."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.automation.launching.models import Pipeline
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.sight import OUTSIDE, seeing
from webapp.rundir.events import Event, end_event
from webapp.rundir.vocabulary import UNENDED, Reason, Status
from webapp.runs.models import Run, RunDetails, RunSecrets, Step, StepStatus
from webapp.runs.steps import steps_of, why_failed

_UNDER_WAY = (Run.status == Status.RUNNING, Pipeline.run_id == Run.id)


def any_under_way() -> bool:
    return bool(db.session.scalar(sa.select(sa.exists().where(*_UNDER_WAY))))


def due_pipelines() -> Sequence[int]:
    """One that only waits, as for an approval, costs nothing more than this query."""
    child = aliased(Run)
    has_moved = sa.exists().where(
        Step.pipeline_id == Run.id,
        Step.status.in_(list(map(StepStatus, UNENDED))),
        child.id == Step.run_id,
        child.status != Step.status,
    )
    has_said_more = sa.exists().where(
        Step.pipeline_id == Run.id,
        sa.func.coalesce(Pipeline.speaker, Step.name) == Step.name,
        child.id == Step.logged_run_id,
        child.last_seq > Step.logged_seq,
    )
    is_due = Pipeline.has_work | Run.stop_reason.is_not(None) | has_moved | has_said_more
    return db.session.scalars(sa.select(Run.id).where(*_UNDER_WAY, is_due)).all()


def note_progress(pipeline: Run) -> list[str]:
    """Return the steps to launch. The caller holds the write lock, and commits."""
    steps = {each.name: each for each in steps_of(pipeline.id)}
    for step in steps.values():
        if step.run_id and not step.status.ended:
            before = step.status, step.run_id
            _follow_run(step, db.session.get_one(Run, step.run_id, populate_existing=True))
            if (step.status, step.run_id) != before:  # In case of a kill before what follows.
                db.session.get_one(Pipeline, pipeline.id, populate_existing=True).has_work = True
    if pipeline.stop_reason:
        _stop(pipeline)
        return []
    while True:
        ready = [
            step
            for step in steps.values()
            if step.status is StepStatus.PENDING
            and all(steps[name].status.ended for name in step.needs)
        ]
        unwanted = [s for s in ready if not _is_called_for(s, [steps[name] for name in s.needs])]
        if not unwanted:
            return [step.name for step in ready]
        for step in unwanted:
            step.status = StepStatus.SKIPPED


def skip_the_rest(pipeline_id: int) -> None:
    pending = sa.update(Step).filter_by(pipeline_id=pipeline_id, status=StepStatus.PENDING)
    db.session.execute(pending.values(status=StepStatus.SKIPPED))


def verdict(pipeline: Run) -> Event:
    """Of one whose steps have all ended, and that nobody stopped."""
    if not any(step.status.is_bad for step in steps_of(pipeline.id)):
        return end_event(Status.SUCCESSFUL)
    with seeing(frozenset({OUTSIDE, pipeline.scope})):
        return end_event(Status.FAILED, Reason.STEP_FAILED, why_failed(pipeline.id))


def _is_called_for(step: Step, needed: list[Step]) -> bool:
    if step.when == "failure":
        # What was rejected or refused has touched nothing, so there is nothing to undo.
        return any(each.has_run and each.status.is_bad for each in needed)
    return step.when == "always" or all(each.status is StepStatus.SUCCESSFUL for each in needed)


def _follow_run(step: Step, run: Run) -> None:
    if step.is_trial and run.status is Status.SUCCESSFUL:
        _follow_into_apply(step, run)
        return
    step.status = StepStatus(run.status)
    if run.status.ended:
        step.message, step.has_run = run.message, bool(run.started_at) and not step.is_trial
        outputs = sa.select(RunDetails.outputs, RunDetails.outputs_left_out).filter_by(
            run_id=run.id
        )
        step.outputs, step.outputs_left_out = db.session.execute(outputs).one()
        secrets = db.session.get_one(RunSecrets, run.id)
        step.secret_outputs, secrets.outputs = secrets.outputs, None


def _follow_into_apply(step: Step, dry_run: Run) -> None:
    applied = db.session.get(Run, dry_run.applied_in or 0, populate_existing=True)
    if applied and applied.parent == step.pipeline_id:
        step.run_id, step.is_trial = applied.id, False
        _follow_run(step, applied)
    elif dry_run.apply_pending:
        step.status = StepStatus.RUNNING
    else:
        step.status = StepStatus.FAILED
        step.message = f"Its dry run was not applied. {dry_run.apply_refusal}"


def _stop(pipeline: Run) -> None:
    skip_the_rest(pipeline.id)
    # An apply may have been launched since the cancel.
    unaware = sa.update(Run).where(
        Run.parent == pipeline.id, Run.status.in_(UNENDED), Run.stop_reason.is_(None)
    )
    told = unaware.values(stop_reason=pipeline.stop_reason, stopped_by=pipeline.stopped_by)
    if changed_rows(told):
        settings().paths.wake_engine()
