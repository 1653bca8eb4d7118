"""Which runs count as runs of the same thing."""

import json
from collections.abc import Collection
from typing import Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from webapp.core.problems import Invalid
from webapp.core.reading.fields import Schema
from webapp.core.storage.database import db
from webapp.runs.models import Run, RunDetails


class Series(Schema):
    """Give one of `template`, `playbook` and `name`."""

    template: str | None = None
    playbook: str | None = None
    project: str | None = Field(None, description="With `playbook`; by default any project.")
    name: str | None = Field(None, description="For runs of neither a template nor a file.")
    check: bool = Field(False, description="The runs in check mode, instead of the real ones.")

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
        if self.template:
            return [Run.template == self.template]
        if self.playbook:
            in_project = [Run.project == self.project] if self.project else []
            return [Run.playbook == self.playbook, *in_project]
        return [Run.name == self.name, Run.template.is_(None), Run.playbook.is_(None)]


def series_of(run: Run) -> Series:
    check = run.is_check
    if run.template:
        return Series(template=run.template, check=check)
    if run.playbook:
        return Series(playbook=run.playbook, project=run.project, check=check)
    return Series(name=run.name, check=check)


def task_selections(run_ids: Collection[int]) -> dict[int, str]:
    """For those of the runs that left tasks out, a text that tells how they chose them."""
    fields = ("$.tags", "$.skip_tags", "$.start_at_task")
    chosen = sa.select(RunDetails.run_id, sa.func.json_extract(RunDetails.request, *fields))
    rows = db.session.execute(chosen.where(RunDetails.run_id.in_(run_ids)))
    return {run_id: text for run_id, text in rows if any(json.loads(text))}
