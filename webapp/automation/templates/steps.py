"""A pipeline's steps, and their order."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from webapp.automation.templates.launch_fields import LaunchFields
from webapp.automation.templates.step_graph import needs_of
from webapp.core.problems import Invalid, suggestion
from webapp.core.reading.fields import Data, Line, Typed

MOST_STEPS = 100

_AT_MOST_ALL = Field(max_length=MOST_STEPS)
_PLACE_IT = {"name", "needs", "when", "needs_only", "edges", "any_edge", "approval", "group_of"}


class StepIn(LaunchFields):
    """It may also set the fields that its template's `ask` lists."""

    name: Annotated[Line, Field(max_length=100)]
    template: Line | None = Field(None, description="A saved template that is not a pipeline.")
    needs: Line | Annotated[list[Line], _AT_MOST_ALL] | None = Field(
        None, description="The steps that end first. By default the one before; `[]` is none."
    )
    when: Literal["success", "changed", "failure", "always"] = Field(
        "success",
        description="`success`: all that it needs succeeded. "
        "`changed`: and one of them changed a host, or would. "
        "`failure`: one of them, or an earlier step on its own inventory, ran and did not.",
    )
    needs_only: bool = Field(False, description="With `failure`, only the steps in `needs` count.")
    edges: Annotated[dict[Line, Literal["success", "failure", "always"]], _AT_MOST_ALL] | None = (
        Field(None, description="In place of `needs` and `when`: how each of these must end.")
    )
    any_edge: bool = Field(False, description="One of its `edges` is enough.")
    group_of: Annotated[list[Line], _AT_MOST_ALL, Typed.LINES] | None = Field(
        None, description="In place of `template`: it ends as these steps did together."
    )
    approval: bool = Field(
        False, description="It waits for a second person. With no `template`, that is all it does."
    )
    limit_from: Line | None = Field(None, description="An earlier step's output of host names.")
    all_variables: bool = Field(
        False, description="It gets every answer and output, also with no question for it."
    )
    extra_vars: Data = Field({}, description="Answers to its template's survey.")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if self.edges is not None and given & {"needs", "when"}:
            raise ValueError("Give `edges`, or `needs` and `when`, not both.")
        if self.edges == {}:
            raise Invalid("edges", "Give at least one edge.")
        if both := sorted(set(self.edges or ()) & set(self.group_of or ())):
            raise Invalid("edges", f"{both[0]} is in its group, so no edge can come from there.")
        if self.any_edge and not self.edges:
            raise ValueError("`any_edge` goes only with `edges`.")
        if self.limit and self.limit_from:
            raise ValueError("Give `limit` or `limit_from`, not both.")
        if self.group_of is not None and given & {"template", "approval", "needs", "when"}:
            raise ValueError("A step with `group_of` takes only `name` and `edges`.")
        if not self.template and not self.approval and self.group_of is None:
            raise ValueError("Give a `template`, or only `approval` to wait for a second person.")
        if not self.template and (extra := sorted(given - _PLACE_IT)):
            raise ValueError(f"`{extra[0]}` goes only with a `template`.")
        return self

    @property
    def fields(self) -> dict[str, Any]:
        return self.as_given(set(LaunchFields.model_fields))


def check_good_path(steps: list[StepIn]) -> None:
    """Otherwise a test that follows the rollback would be skipped, and the release green."""
    needs, rollbacks = needs_of(steps), {each.name for each in steps if each.when == "failure"}
    for index, step in enumerate(steps):
        if (
            not (step.edges or step.group_of)
            and step.when in ("success", "changed")
            and (awaited := sorted(rollbacks.intersection(needs[step.name])))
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
    if not any(each.template for each in steps):
        raise Invalid("steps", "At least one step must have a template.")
    needs = needs_of(steps)
    for index, step in enumerate(steps):
        for name in needs[step.name]:
            if name not in names:
                message = f"There is no step named {name}.{suggestion(name, names)}"
                field = next(each for each in ("edges", "group_of", "needs") if getattr(step, each))
                raise Invalid(f"steps.{index}.{field}", message)
        if step.when in ("failure", "changed") and not needs[step.name]:
            what = "fail" if step.when == "failure" else "change a host"
            raise Invalid(
                f"steps.{index}.when", f"No step comes before this one that could {what}."
            )
        if step.limit_from and not needs[step.name]:
            raise Invalid(
                f"steps.{index}.limit_from", "No step comes before this one to give that output."
            )
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"These steps would wait for each other: {' needs '.join(cycle)}."
        raise Invalid(f"steps.{names.index(cycle[0])}.needs", message) from None
