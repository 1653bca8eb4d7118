"""Which steps a pipeline keeps when it goes on from an earlier one."""

from typing import Any

from webapp.automation.templates.steps import StepIn, needs_of, steps_before
from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.history.visits import changed_hosts
from webapp.runs.models import Run, Step, StepStatus
from webapp.runs.steps import steps_of

_KEPT = (
    *("status", "message", "run_id", "has_run", "environment"),
    *("outputs", "outputs_left_out", "secret_outputs"),
)


def kept_steps(earlier_id: int, steps: list[StepIn]) -> dict[str, dict[str, Any]]:
    """Their columns, by name. A rollback that succeeded is not kept, as it follows a failure."""
    earlier = {each.name: each for each in steps_of(earlier_id)}
    old_needs, needs = {name: each.needs for name, each in earlier.items()}, needs_of(steps)
    now = {step.name: (step.template, step.inventory, set(needs[step.name])) for step in steps}
    kept = {}
    for name, step in earlier.items():
        before = (earlier[each].status for each in steps_before(name, old_needs))
        if step.status is not StepStatus.SUCCESSFUL or any(each.is_bad for each in before):
            continue
        if now.get(name) != (step.template, step.inventory, set(step.needs)):
            raise Conflict(
                f"The step {name} succeeded in run {earlier_id}, but the pipeline has another "
                "in its place now. Run the whole pipeline again."
            )
        kept[name] = {column: getattr(step, column) for column in _KEPT} | {"is_kept": True}
    for name, warning in maybe_undone(earlier_id).items():
        if name in kept:
            kept[name]["message"] = warning
    return kept


def maybe_undone(pipeline_id: int) -> dict[str, str]:
    """A warning for each step that succeeded, but whose hosts a later rollback has changed."""
    steps = {each.name: each for each in steps_of(pipeline_id)}
    needs = {name: [n for n in each.needs if n in steps] for name, each in steps.items()}
    warnings = {}
    for rollback in steps.values():
        if rollback.when != "failure" or not (hosts := _changed_by(rollback)):
            continue
        for step in map(steps.__getitem__, steps_before(rollback.name, needs)):
            is_there = step.environment == rollback.environment
            if is_there and step.status is StepStatus.SUCCESSFUL and hosts & _changed_by(step):
                warnings[step.name] = (
                    f"Step {rollback.name} has changed its hosts since, in run {rollback.run_id}. "
                    "If that undid this step, run the whole pipeline again."
                )
    return warnings


def _changed_by(step: Step) -> set[str]:
    run = db.session.get(Run, step.run_id or 0)
    return set(changed_hosts(run) if run and not run.is_check else ())
