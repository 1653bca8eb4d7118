"""Keeping what a dry run's worker has found of its projects."""

from webapp.automation.launching.models import DryRunBasis
from webapp.core.storage.database import db
from webapp.rundir.events import Event
from webapp.runs import signals
from webapp.runs.models import Run


def _note_basis(run: Run, events: list[Event]) -> None:
    reported = [each["basis"] for each in events if "basis" in each] if run.is_check else []
    if reported and (basis := db.session.get(DryRunBasis, run.id)):
        basis.projects = basis.projects | {k: v for each in reported for k, v in each.items()}


signals.events_stored.connect(_note_basis)
