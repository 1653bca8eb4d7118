"""Which of a pipeline's steps wait for which."""

from collections.abc import Iterable, Mapping
from typing import Any

from webapp.core.reading.fields import words

Needs = dict[str, list[str]]


def needs_of(steps: Iterable[Any]) -> Needs:
    """By each step's name, all that end before it starts. A step is a `StepIn`, or its JSON."""
    needs: Needs = {}
    before: list[str] = []
    for step in (each if isinstance(each, Mapping) else vars(each) for each in steps):
        given = [step.get(name) for name in ("needs", "edges", "group_of")]
        named = [*words(given[0]), *(given[1] or ()), *(given[2] or ())]
        needs[step["name"]] = before if given == [None] * 3 else list(dict.fromkeys(named))
        before = [step["name"]]
    return needs


def steps_before(name: str, needs: Needs) -> list[str]:
    """All that a step needs, directly or not. Each comes after what it needs itself."""
    found: dict[str, None] = {}

    def visit(each: str) -> None:
        for needed in needs[each]:
            if needed not in found:
                visit(needed)
                found[needed] = None

    visit(name)
    return list(found)
