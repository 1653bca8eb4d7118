"""Which runs count as runs of the same thing."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from webapp.core.problems import Invalid
from webapp.core.reading.fields import Schema
from webapp.core.storage.database import db
from webapp.core.storage.sight import OUTSIDE, is_in_one_of
from webapp.runs.models import Run, RunDetails

NO_ENVIRONMENT = "-"
"""No name can be this. A page's address cannot hold a blank."""

_RUNS_ASKED_FOR_PLACES = 200


class Place(NamedTuple):
    """Runs in different places are never of one series."""

    environment: str
    inventory: str | None

    @classmethod
    def of(cls, environment: str | None, inventory: str | None) -> Self:
        return cls(environment or NO_ENVIRONMENT, inventory)

    @property
    def label(self) -> str:
        if self.environment == NO_ENVIRONMENT:
            return self.inventory or "no environment"
        return " / ".join(dict.fromkeys(filter(None, self)))


class Series(Schema):
    """Give one of `template`, `playbook` and `name`."""

    template: str | None = None
    playbook: str | None = None
    project: str | None = Field(None, description="With `playbook`; by default any project.")
    name: str | None = Field(None, description="For runs of neither a template nor a file.")
    check: bool = Field(False, description="The runs in check mode, instead of the real ones.")
    environment: str | None = Field(
        None, description=f"By default the latest run's. `{NO_ENVIRONMENT}` is outside of all."
    )
    inventory: str | None = Field(
        None, description="For a template that asks for one; by default the latest run's."
    )

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if sum(map(bool, (self.template, self.playbook, self.name))) != 1:
            raise Invalid("template", "Give one of `template`, `playbook` and `name`.")
        if self.project and not self.playbook:
            raise Invalid("project", "This goes only with `playbook`.")
        return self

    @property
    def label(self) -> str:
        return self.template or self.playbook or self.name or ""

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        conditions = self._of_the_same_thing()
        if self.environment:
            scope = OUTSIDE if self.environment == NO_ENVIRONMENT else self.environment
            conditions.append(is_in_one_of(Run, [scope]))
        if self.inventory:
            # The request tells for the runs from before the template began to ask.
            named = sa.select(RunDetails.request["inventory"].as_string())
            own = named.where(RunDetails.run_id == Run.id).scalar_subquery()
            conditions.append(sa.func.coalesce(Run.chosen_inventory, own) == self.inventory)
        return conditions

    def _of_the_same_thing(self) -> list[sa.ColumnElement[bool]]:
        if self.template:
            return [Run.template == self.template]
        if self.playbook:
            in_project = [Run.project == self.project] if self.project else []
            return [Run.playbook == self.playbook, *in_project]
        # A working tree's playbook may be of no project.
        of_no_file = Run.playbook.is_(None) | Run.project.is_(None)
        return [Run.name == self.name, Run.template.is_(None), of_no_file]


def series_of(run: Run) -> Series:
    place = Place.of(run.environment, run.chosen_inventory)
    alike: dict[str, Any] = {"check": run.is_check, **place._asdict()}
    if run.template:
        return Series(template=run.template, **alike)
    if run.playbook and run.project:
        return Series(playbook=run.playbook, project=run.project, **alike)
    return Series(name=run.name, **alike)


def places_of(series: Series) -> list[Place]:
    """Where its latest runs were, the very latest first."""
    theirs = sa.select(Run.environment, Run.chosen_inventory).where(
        *series.conditions(), Run.is_check.is_(series.check), Run.started_at.is_not(None)
    )
    rows = db.session.execute(theirs.order_by(Run.id.desc()).limit(_RUNS_ASKED_FOR_PLACES))
    return list(dict.fromkeys(Place.of(*row) for row in rows))


def task_selections(run_ids: Collection[int]) -> dict[int, str]:
    """For those of the runs that left tasks out, a text that tells how they chose them."""
    fields = ("$.tags", "$.skip_tags", "$.start_at_task")
    chosen = sa.select(RunDetails.run_id, sa.func.json_extract(RunDetails.request, *fields))
    rows = db.session.execute(chosen.where(RunDetails.run_id.in_(run_ids)))
    return {run_id: text for run_id, text in rows if any(json.loads(text))}
