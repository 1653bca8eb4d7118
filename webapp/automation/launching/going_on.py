"""Which steps a pipeline keeps when it goes on from an earlier one."""

from typing import Any

from webapp.automation.templates.steps import StepIn, needs_of, steps_before
from webapp.core.problems import Conflict
from webapp.runs.models import StepStatus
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
    return kept
