"""What a pipeline must hear of its own run and its steps' runs."""

import json

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.automation.pipelines.progress import skip_the_rest
from webapp.core.storage.database import db
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.runs import signals
from webapp.runs.models import Kind, Run, RunSecrets, Step
from webapp.runs.steps import place_pipeline


def _open_outputs(run: Run, events: list[Event]) -> None:
    """Now, since the key goes with the job when the run ends."""
    for event in events if run.parent else []:
        if sealed := event.get("sealed_outputs"):
            secrets = db.session.get_one(RunSecrets, run.id)
            key = Fernet(Job.from_json(secrets.job or "").sealing_key or "")
            secrets.outputs = json.loads(key.decrypt(sealed))


def _skip_unstarted(run: Run) -> None:
    if run.kind is Kind.PIPELINE:
        skip_the_rest(run.id)


def _follow_moved_runs(_sender: None, run_ids: list[int]) -> None:
    if not run_ids:
        return
    now = sa.select(Run.environment).where(Run.id == Step.run_id).scalar_subquery()
    outside = (Step.environment.is_(None), now.is_not(None))
    moved = set(db.session.scalars(sa.select(Step.pipeline_id).where(*outside)))
    db.session.execute(sa.update(Step).where(*outside).values(environment=now))
    for pipeline_id in moved:
        place_pipeline(pipeline_id)


signals.events_stored.connect(_open_outputs)
signals.run_ended.connect(_skip_unstarted)
signals.runs_moved.connect(_follow_moved_runs)
