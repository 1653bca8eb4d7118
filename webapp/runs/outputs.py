"""A run's outputs, which come with its recap, or else with its end."""

from typing import Any

import sqlalchemy as sa

from webapp.core.sizes import size_of
from webapp.core.storage.database import db
from webapp.rundir.events import Event
from webapp.runs.models import Kind, Run, RunDetails
from webapp.runs.steps import outputs_of_steps

OUTPUT_COLUMNS = RunDetails.outputs, RunDetails.host_outputs, RunDetails.outputs_left_out


def outputs_of(run: Run) -> dict[str, Any]:
    """Those of the run as a whole."""
    if run.kind is Kind.PIPELINE:
        return outputs_of_steps(run.id)
    return db.session.scalar(sa.select(RunDetails.outputs).filter_by(run_id=run.id)) or {}


def store_outputs(run: Run, event: Event) -> None:
    if given := {each.key: event[each.key] for each in OUTPUT_COLUMNS if event.get(each.key)}:
        db.session.execute(sa.update(RunDetails).filter_by(run_id=run.id).values(given))
        run.outputs_size = size_of(given)
