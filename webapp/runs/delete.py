"""Removing an ended run from the history."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from webapp.core import audit
from webapp.core.problems import Conflict
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.find import get_run
from webapp.runs.models import Run


def may_delete(run: Run, by: Actor) -> bool:
    has_right = all(by.can(Permission.DELETE_RUNS, each) for each in run.environments)
    return has_right and run.status.ended and not run.parent


def delete_run(run: Run, by: Actor) -> None:
    if not run.status.ended:
        raise Conflict(f"Run {run.id} is {run.status}. Cancel it first.")
    if run.parent:
        raise Conflict(f"Run {run.id} is a step of the pipeline {run.parent}. Delete that.")
    for environment in run.environments:
        by.require(Permission.DELETE_RUNS, environment)
    run_id = run.id
    lock_for_writing()
    run = get_run(run_id)  # Another request may have deleted it meanwhile.
    audit.record(by, audit.Action.DELETE, f"runs/{run_id}", name=run.name)
    remove_runs([run_id])


def _rerun_by(run_ids: Collection[int]) -> Sequence[int | None]:
    return db.session.scalars(sa.select(Run.rerun_of).where(Run.id.in_(run_ids))).all()


def remove_runs(run_ids: Collection[int]) -> None:
    """Delete the runs and their steps' runs, and through their foreign keys all that is theirs."""
    # A pipeline can then be continued again. Any other request stays as one that went on.
    went_on = sa.update(Run).where(Run.continued_in.in_(run_ids), Run.id.in_(_rerun_by(run_ids)))
    db.session.execute(went_on.values(continued_in=None))
    db.session.execute(sa.delete(Run).where(Run.id.in_(run_ids) | Run.parent.in_(run_ids)))
    db.session.commit()
