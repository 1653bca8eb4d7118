"""What launches must hear of their runs, and of what is being saved."""

import json

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.automation.launch.act_on_gate import would_be_canceled
from webapp.automation.launch.models import DryRunBasis, Terms
from webapp.automation.launch.pipeline_progress import skip_the_rest
from webapp.core.storage.database import db
from webapp.core.web.canceled_by_save import Canceled, about_to_commit
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Status
from webapp.runs import signals
from webapp.runs.models import Kind, Run, RunSecrets, Step, StepStatus
from webapp.runs.steps import place_pipeline


def _open_outputs(run: Run, events: list[Event]) -> None:
    """Now, since the key goes with the job when the run ends."""
    for event in events if run.parent else []:
        if sealed := event.get("sealed_outputs"):
            secrets = db.session.get_one(RunSecrets, run.id)
            key = Fernet(Job.from_json(secrets.job or "").sealing_key or "")
            secrets.outputs = json.loads(key.decrypt(sealed))


def _announce_each_wait(run: Run, events: list[Event]) -> None:
    """One question may follow another so soon that the pipeline never sees the step run."""
    if run.parent and any(each.get("status") == Status.WAITING for each in events):
        waited = sa.update(Step).filter_by(run_id=run.id, status=StepStatus.WAITING)
        db.session.execute(waited.values(status=StepStatus.RUNNING, announced=StepStatus.RUNNING))


def _skip_unstarted(run: Run) -> None:
    if run.kind is Kind.PIPELINE:
        skip_the_rest(run.id)


def _follow_moved_runs(_sender: None, run_ids: list[int]) -> None:
    if not run_ids:
        return
    now_in = sa.select(Run.environment).where(Run.id == Terms.run_id).scalar_subquery()
    left_behind = sa.update(Terms).where(Terms.place.startswith("/"), now_in.is_not(None))
    db.session.execute(left_behind.values(place=now_in + Terms.place))
    now = sa.select(Run.environment).where(Run.id == Step.run_id).scalar_subquery()
    outside = (Step.environment.is_(None), now.is_not(None))
    moved = set(db.session.scalars(sa.select(Step.pipeline_id).where(*outside)))
    db.session.execute(
        sa.update(Step).where(*outside).values(environment=now, place=now + Step.place)
    )
    for pipeline_id in moved:
        place_pipeline(pipeline_id)


def _note_basis(run: Run, events: list[Event]) -> None:
    reported = [each["basis"] for each in events if "basis" in each] if run.is_check else []
    if reported and (basis := db.session.get(DryRunBasis, run.id)):
        basis.projects = basis.projects | {k: v for each in reported for k, v in each.items()}


def _canceled_by_this(_sender: None) -> list[Canceled]:
    return [
        Canceled(each.id, each.user, each.environments, cause)
        for each, cause in would_be_canceled()
    ]


signals.events_stored.connect(_note_basis)
signals.events_stored.connect(_open_outputs)
signals.events_stored.connect(_announce_each_wait)
signals.run_ended.connect(_skip_unstarted)
signals.runs_moved.connect(_follow_moved_runs)
about_to_commit.connect(_canceled_by_this)
