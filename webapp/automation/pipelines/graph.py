"""A pipeline's steps, laid out for its page."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import NamedTuple

from webapp.automation.approval.offers import may_decide, request_of
from webapp.automation.pipelines.show import WholeStepOut, show_steps
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor
from webapp.runs.models import Run


class Card(NamedTuple):
    number: int
    """Among the steps that the reader may see."""
    needs: list[int]
    step: WholeStepOut
    run: Run | None
    may_approve: bool


def columns_of(pipeline: Run, reader: Actor) -> list[list[Card]]:
    """Each step stands one column after the last that it needs, and near to those."""
    steps = {step.name: step for step in show_steps(pipeline)}
    numbers = {name: number for number, name in enumerate(steps)}
    depths: dict[str, int] = {}
    for name in TopologicalSorter({k: v.needs for k, v in steps.items()}).static_order():
        depths[name] = max((depths[each] + 1 for each in steps[name].needs), default=0)
    by_depth: dict[int, list[Card]] = defaultdict(list)
    for name, step in steps.items():
        run = db.session.get(Run, step.run_id) if step.run_id else None
        needs = [numbers[each] for each in step.needs]
        card = Card(numbers[name], needs, step, run, bool(run and _may_approve(run, reader)))
        by_depth[depths[name]].append(card)
    columns = [by_depth[depth] for depth in sorted(by_depth)]
    rows: dict[int, int] = {}
    for column in columns:
        column.sort(key=lambda card: min(map(rows.__getitem__, card.needs), default=0))
        rows |= {card.number: row for row, card in enumerate(column)}
    return columns


def _may_approve(run: Run, reader: Actor) -> bool:
    asked = request_of(run)
    return bool(asked and not asked.obstacle and may_decide(run, reader))
