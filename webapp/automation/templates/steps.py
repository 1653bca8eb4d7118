"""A pipeline's steps, and their order."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import Field

from webapp.automation.templates.launch_fields import LaunchFields
from webapp.core.problems import Invalid, suggestion
from webapp.core.reading.fields import Data, Line, words

MOST_STEPS = 100


class StepIn(LaunchFields):
    """It may also set the fields that its template's `ask` lists."""

    name: Annotated[Line, Field(max_length=100)]
    template: Line = Field(description="A saved template that is not itself a pipeline.")
    needs: Line | Annotated[list[Line], Field(max_length=MOST_STEPS)] | None = Field(
        None, description="The steps that end first. By default the one before; `[]` is none."
    )
    when: Literal["success", "changed", "failure", "always"] = Field(
        "success",
        description="`success`: all that it needs succeeded. "
        "`changed`: and one of them changed a host, or would. "
        "`failure`: one of them, or an earlier step on its own inventory, ran and did not.",
    )
    needs_only: bool = Field(False, description="With `failure`, only the steps in `needs` count.")
    approval: bool = Field(False, description="This step waits for a second person.")
    extra_vars: Data = Field({}, description="Answers to its template's survey.")

    @property
    def fields(self) -> dict[str, Any]:
        return self.as_given(set(LaunchFields.model_fields))


def needs_of(steps: list[StepIn]) -> dict[str, list[str]]:
    """By each step's name, with the default filled in."""
    before = [[], *([each.name] for each in steps)]
    return {
        step.name: default if step.needs is None else list(dict.fromkeys(words(step.needs)))
        for step, default in zip(steps, before, strict=False)
    }


def steps_before(name: str, needs: dict[str, list[str]]) -> list[str]:
    """All that a step needs, directly or not. Each comes after what it needs itself."""
    found: dict[str, None] = {}

    def visit(each: str) -> None:
        for needed in needs[each]:
            if needed not in found:
                visit(needed)
                found[needed] = None

    visit(name)
    return list(found)


def check_good_path(steps: list[StepIn]) -> None:
    """Or a test that follows the rollback would be skipped, and the release green."""
    needs, rollbacks = needs_of(steps), {each.name for each in steps if each.when == "failure"}
    for index, step in enumerate(steps):
        if step.when in ("success", "changed") and (
            awaited := sorted(rollbacks.intersection(needs[step.name]))
        ):
            raise Invalid(
                f"steps.{index}.needs",
                f"It needs {awaited[0]}, which runs only after a failure, so it would never run "
                "when all goes well. Let it need another step, or run on failure itself.",
            )


def check_order(steps: list[StepIn]) -> None:
    names = [each.name for each in steps]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise Invalid(f"steps.{index}.name", f"Two steps are named {name}.")
    needs = needs_of(steps)
    for index, step in enumerate(steps):
        for name in needs[step.name]:
            if name not in names:
                message = f"There is no step named {name}.{suggestion(name, names)}"
                raise Invalid(f"steps.{index}.needs", message)
        if step.when in ("failure", "changed") and not needs[step.name]:
            what = "fail" if step.when == "failure" else "change a host"
            raise Invalid(f"steps.{index}.when", f"This step needs none that could {what}.")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"These steps would wait for each other: {' needs '.join(cycle)}."
        raise Invalid(f"steps.{names.index(cycle[0])}.needs", message) from None
