"""A pipeline's steps in full, for the API and laid out for its page."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from pydantic import Field

from webapp.automation.launch.approval_panel import may_decide, review_of
from webapp.core.problems import NotFound
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.api_blueprint import Time
from webapp.core.web.permissions import Actor
from webapp.rundir.vocabulary import Reason
from webapp.runs.models import Kind, Run, Step
from webapp.runs.show import StepOut
from webapp.runs.steps import steps_of


class WholeStepOut(StepOut):
    template: str = Field(description="Empty for a step that only waits, or is a group.")
    inventory: str | None = Field(description="The one that the step chooses.")
    environment: str | None
    needs: list[str] = Field(description="Those that you may see.")
    when: str
    needs_only: bool
    edges: dict[str, str] | None
    any_edge: bool
    group_of: list[str] | None
    approval: bool = Field(description="Whether it waits for a second person, for any reason.")
    reason: Reason | None = Field(None, description="That of its run.")
    message: str | None = Field(description="That of its run, or why it was not launched.")
    kept: bool = Field(description="Whether it is from the pipeline that this one goes on from.")
    started_at: Time | None = None
    finished_at: Time | None = None
    outputs: dict[str, Any]


_OF_RUN = ("reason", "started_at", "finished_at")
_OF_STEP = WholeStepOut.model_fields.keys() & Step.__table__.columns.keys()


def show_steps(pipeline: Run) -> list[WholeStepOut]:
    if pipeline.kind is not Kind.PIPELINE:
        raise NotFound(f"Run {pipeline.id} is not a pipeline, so it has no steps.")
    steps = steps_of(pipeline.id)
    seen = {step.name for step in steps}
    return [_show(step, seen) for step in steps]


def _show(step: Step, seen: set[str]) -> WholeStepOut:
    fields = {name: getattr(step, name) for name in _OF_STEP}
    fields |= {"kept": step.is_kept, "needs": [name for name in step.needs if name in seen]}
    fields["template"] = step.template or ""
    fields["edges"] = step.edges and {k: v for k, v in step.edges.items() if k in seen}
    fields["group_of"] = step.group_of and [name for name in step.group_of if name in seen]
    if run := db.session.get(Run, step.run_id or 0, populate_existing=True):
        fields |= {name: getattr(run, name) for name in _OF_RUN}
    return WholeStepOut(**fields)


class Card(NamedTuple):
    number: int
    """Among the steps that the reader may see."""
    needs: list[int]
    step: WholeStepOut
    run: Run | None
    may_approve: bool
    has_warning: bool
    """Then it is approved only from its own page, which shows that."""


def columns_of(pipeline: Run, reader: Actor) -> list[list[Card]]:
    """Each step stands one column after the last that it needs, and near to those."""
    steps = {step.name: step for step in show_steps(pipeline)}
    numbers = {name: number for number, name in enumerate(steps)}
    depths = _depths(pipeline)
    by_depth: dict[int, list[Card]] = defaultdict(list)
    for name, step in steps.items():
        run = db.session.get(Run, step.run_id) if step.run_id else None
        needs = [numbers[each] for each in step.needs]
        asked = review_of(run) if run and may_decide(run, reader) else None
        has_warning = bool(asked and (asked.obstacle or asked.rollbacks or asked.overtaken))
        card = Card(numbers[name], needs, step, run, bool(asked), has_warning)
        by_depth[depths[name]].append(card)
    columns = [by_depth[depth] for depth in sorted(by_depth)]
    rows: dict[int, int] = {}
    for column in columns:
        column.sort(key=lambda card: min(map(rows.__getitem__, card.needs), default=0))
        rows |= {card.number: row for row, card in enumerate(column)}
    return columns


def _depths(pipeline: Run) -> dict[str, int]:
    """Hidden steps count too, or two steps with one between them would stand side by side."""
    with seeing_everything():
        needs = {step.name: step.needs for step in steps_of(pipeline.id)}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        depths[name] = max((depths[each] + 1 for each in needs[name]), default=0)
    return depths
