"""Steps that run by their `edges`, and steps that stand for a group. These follow AWX's rules."""

from collections.abc import Collection, Iterable

from webapp.runs.models import Step, StepStatus


def follows_an_edge(step: Step, steps: Collection[Step], dropped: Collection[str] = ()) -> bool:
    """Of a step whose needs have ended. No edge leads on from a skipped or a `dropped` step."""
    edges = step.edges or {}
    taken = [
        each.name not in dropped and edges[each.name] in _edges_from(each)
        for each in steps
        if each.name in edges
    ]
    return any(taken) if step.any_edge else all(taken)


def unhandled(
    among: Iterable[Step], steps: Collection[Step], dropped: Collection[str] = ()
) -> list[Step]:
    """Those that did not succeed, and from which no edge leads on for that case."""
    handled = {name for s in steps for name, on in (s.edges or {}).items() if on != "success"}
    return [s for s in among if s.status.is_bad and (s.name not in handled or s.name in dropped)]


def outside_groups(steps: Collection[Step]) -> list[Step]:
    """A group answers for its steps, unless it was skipped."""
    grouped = {
        name for s in steps if s.status is not StepStatus.SKIPPED for name in s.group_of or ()
    }
    return [each for each in steps if each.name not in grouped]


def end_group(group: Step, steps: Collection[Step]) -> None:
    members = [each for each in steps if each.name in (group.group_of or ())]
    group.status = StepStatus.FAILED if unhandled(members, steps) else StepStatus.SUCCESSFUL


def _edges_from(step: Step) -> tuple[str, ...]:
    if step.status is StepStatus.SUCCESSFUL or step.had_no_hosts:
        return "success", "always"
    return ("failure", "always") if step.status.is_bad else ()
