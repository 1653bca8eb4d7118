"""A pipeline's steps in full, as the API and the page show them."""

from typing import Any

from pydantic import Field

from webapp.core.problems import NotFound
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Time
from webapp.rundir.vocabulary import Reason
from webapp.runs.models import Kind, Run, Step
from webapp.runs.show import StepOut
from webapp.runs.steps import steps_of


class WholeStepOut(StepOut):
    template: str
    inventory: str | None = Field(description="The one that the step chooses.")
    environment: str | None
    needs: list[str] = Field(description="Those that you may see.")
    when: str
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
    if run := db.session.get(Run, step.run_id or 0, populate_existing=True):
        fields |= {name: getattr(run, name) for name in _OF_RUN}
    return WholeStepOut(**fields)
