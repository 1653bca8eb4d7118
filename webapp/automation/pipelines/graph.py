"""A pipeline's steps, laid out for its page."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import NamedTuple

from webapp.automation.approval.offers import may_decide, request_of
from webapp.automation.pipelines.show import WholeStepOut, show_steps
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor
from webapp.runs.models import Run
from webapp.runs.steps import steps_of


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
        asked = request_of(run) if run and may_decide(run, reader) else None
        has_warning = bool(asked and (asked.obstacle or asked.changed_steps))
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
