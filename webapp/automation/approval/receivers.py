"""Marking the requests that a later run has overtaken."""

import sqlalchemy as sa

from webapp.automation.approval.commits import inventory_of
from webapp.automation.approval.holds import UNDECIDED
from webapp.core.storage.database import db
from webapp.history.evidence import was_dry
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs import signals
from webapp.runs.models import Run


def _supersede(run: Run, events: list[Event]) -> None:
    if run.template is None or run.is_check or not any(map(_is_change, events)):
        return
    earlier = sa.select(Run.id).where(*UNDECIDED, Run.id < run.id, Run.superseded_by.is_(None))
    same = earlier.filter_by(template=run.template, environment=run.environment)
    for run_id in db.session.scalars(same).all():
        if inventory_of(run_id) == inventory_of(run.id):
            db.session.execute(sa.update(Run).filter_by(id=run_id).values(superseded_by=run.id))


def _is_change(event: Event) -> bool:
    is_changed = event["type"] == EventType.RESULT and event["status"] == ResultStatus.CHANGED
    return is_changed and not was_dry(event, False)


signals.events_stored.connect(_supersede)
