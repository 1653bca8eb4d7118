"""A pipeline's steps, as far as the reader may see them, and what they add up to."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.rundir.vocabulary import Reason
from webapp.runs.models import Kind, Run, Step, StepStatus

_ENDS = {
    StepStatus.SUCCESSFUL: "succeeded",
    StepStatus.SKIPPED: "was skipped",
    StepStatus.CANCELED: "was canceled",
    StepStatus.TIMEOUT: "timed out",
    StepStatus.FAILED: "failed",
    StepStatus.ERROR: "ended with an error",
}


def steps_of(pipeline_id: int) -> Sequence[Step]:
    mine = sa.select(Step).filter_by(pipeline_id=pipeline_id).order_by(Step.position)
    return db.session.scalars(mine.execution_options(populate_existing=True)).all()


def runs_behind(run: Run) -> Sequence[Run]:
    """The run itself, or for a pipeline the runs that did its work."""
    if run.kind is not Kind.PIPELINE:
        return [run]
    theirs = sa.select(Run).join(Step, Step.run_id == Run.id)
    own = theirs.where(Step.pipeline_id == run.id, ~Step.is_kept).order_by(Run.id)
    return db.session.scalars(own.execution_options(populate_existing=True)).all()


def refuse_pipeline(run: Run) -> None:
    """It has no results or prompts of its own, and an empty answer would read as "all is well"."""
    if run.kind is Kind.PIPELINE:
        theirs = ", ".join(str(each.id) for each in runs_behind(run)) or "none so far"
        raise Conflict(f"Run {run.id} is a pipeline. Use one of its steps' runs: {theirs}.")


def outputs_of_steps(pipeline_id: int) -> dict[str, Any]:
    """If two steps put out the same name, the one that was launched later wins."""
    theirs = sa.select(Step.outputs).filter_by(pipeline_id=pipeline_id).order_by(Step.run_id)
    return {name: value for each in db.session.scalars(theirs) for name, value in each.items()}


def how_it_ended(step: Step) -> str:
    return f"Step {step.name} {_ENDS[step.status]}{f': {step.message}' if step.message else '.'}"


def why_failed(pipeline_id: int) -> str:
    bad = [how_it_ended(step) for step in steps_of(pipeline_id) if step.status.is_bad]
    return " ".join(bad) or "A step in an environment did not succeed."


def message_of(run: Run) -> str | None:
    """A pipeline stores only what all of its readers may know."""
    return why_failed(run.id) if run.reason is Reason.STEP_FAILED else run.message


def place_pipeline(pipeline_id: int) -> None:
    """After a change to its steps' environments."""
    steps = Step.__table__.c
    theirs = sa.select(steps.environment).where(steps.pipeline_id == pipeline_id)
    found = set(db.session.scalars(theirs))
    only = found.pop() if len(found) == 1 else None
    db.session.execute(sa.update(Run).filter_by(id=pipeline_id).values(environment=only))
