"""Keeping a pipeline's steps in line with their runs, and deciding which come next."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.automation.launch.edges import end_group, follows_an_edge, outside_groups, unhandled
from webapp.automation.launch.models import Pipeline
from webapp.automation.launch.rollbacks import Steps, is_called_for, steps_by_name
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.sight import OUTSIDE, seeing
from webapp.rundir.events import Event, end_event
from webapp.rundir.vocabulary import UNENDED, Reason, Status
from webapp.runs.models import Run, RunDetails, RunSecrets, Step, StepStatus
from webapp.runs.steps import steps_of, why_failed

_UNDER_WAY = (Run.status == Status.RUNNING, Pipeline.run_id == Run.id)
_HANDLED = "The pipeline went on by the edge that it has for that case."
_NO_FAULT_OF_ITS_OWN: dict[Reason | None, str] = {
    Reason.SUPERSEDED: "A later request has overtaken one of its steps.",
    Reason.LAUNCHER_GONE: "Whoever asked for it may no longer launch one of its steps.",
}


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
    steps = steps_by_name(pipeline.id)
    for step in steps.values():
        if step.run_id and not step.status.ended:
            before = step.status, step.run_id
            _follow_run(step, db.session.get_one(Run, step.run_id, populate_existing=True))
            if (step.status, step.run_id) != before:  # In case of a kill before what follows.
                db.session.get_one(Pipeline, pipeline.id, populate_existing=True).has_work = True
    if pipeline.stop_reason:
        _stop(pipeline)
        return []
    return decide_next(steps, _dropped(steps.values()))


def decide_next(steps: Steps, dropped: Collection[str]) -> list[str]:
    """End the steps that need no run, and return those that are to be launched."""
    while True:
        ready = [
            step
            for step in steps.values()
            if step.status is StepStatus.PENDING
            and all(steps[name].status.ended for name in step.needs)
        ]
        for step in ready:
            if not _is_wanted(step, steps, dropped):
                step.status = StepStatus.SKIPPED
            elif step.group_of is not None:
                end_group(step, steps.values())
        if not any(step.status.ended for step in ready):
            return [step.name for step in ready]


def _is_wanted(step: Step, steps: Steps, dropped: Collection[str]) -> bool:
    if step.edges is None and step.group_of is None:
        return is_called_for(step, steps)
    return follows_an_edge(step, steps.values(), dropped)


def _dropped(steps: Collection[Step]) -> dict[str, Run]:
    """The steps that ended through no fault of their own, and the groups that have one."""
    runs = {s.name: db.session.get(Run, s.run_id or 0) for s in steps if s.status.is_bad}
    found = {name: run for name, run in runs.items() if run and run.reason in _NO_FAULT_OF_ITS_OWN}
    while groups := {
        step.name: found[name]
        for step in steps
        for name in step.group_of or ()
        if name in found and step.name not in found
    }:
        found |= groups
    return found


def skip_the_rest(pipeline_id: int) -> None:
    pending = sa.update(Step).filter_by(pipeline_id=pipeline_id, status=StepStatus.PENDING)
    db.session.execute(pending.values(status=StepStatus.SKIPPED))


def verdict(pipeline: Run) -> Event:
    """The end of a pipeline whose steps have all ended, and that nobody stopped."""
    steps = steps_of(pipeline.id)
    dropped = _dropped(steps)
    bad = {each.name for each in unhandled(outside_groups(steps), steps, dropped)} | dropped.keys()
    if not bad:
        with seeing(frozenset({OUTSIDE, pipeline.scope})):
            done = (each for each in steps_of(pipeline.id) if each.status is StepStatus.SUCCESSFUL)
            remarks = [f"Step {e.name}: {e.message}" for e in done if e.message and e.has_run]
            if any(each.status.is_bad for each in steps):
                remarks.insert(0, f"{why_failed(pipeline.id)} {_HANDLED}")
        return end_event(Status.SUCCESSFUL, message=" ".join(remarks) or None)
    if dropped.keys() >= bad:
        first = next(iter(dropped.values()))
        if winner := db.session.get(Run, first.superseded_by or 0):
            pipeline.superseded_by = winner.parent or winner.id
        return end_event(Status.CANCELED, first.reason, _NO_FAULT_OF_ITS_OWN[first.reason])
    with seeing(frozenset({OUTSIDE, pipeline.scope})):
        return end_event(Status.FAILED, Reason.STEP_FAILED, why_failed(pipeline.id))


def _follow_run(step: Step, run: Run) -> None:
    while run.continued_in:
        run = db.session.get_one(Run, run.continued_in, populate_existing=True)
        step.run_id, step.is_trial = run.id, run.is_check
    if run.status is Status.SUCCESSFUL and (run.apply_pending or run.apply_refusal):
        step.status = StepStatus.FAILED if run.apply_refusal else StepStatus.RUNNING
        step.message = run.apply_refusal and f"Its dry run was not applied. {run.apply_refusal}"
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


def _stop(pipeline: Run) -> None:
    skip_the_rest(pipeline.id)
    # An apply may have been launched since the cancel.
    unaware = (
        sa.update(Run)
        .where(Run.parent == pipeline.id, Run.status.in_(UNENDED), Run.stop_reason.is_(None))
        .where(Run.halt["action"].as_string().is_distinct_from("cancel"))
    )
    told = unaware.values(stop_reason=pipeline.stop_reason, stopped_by=pipeline.stopped_by)
    if changed_rows(told):
        settings().paths.wake_engine()
