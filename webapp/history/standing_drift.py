"""Which hosts are drifted now: a dry run has found that, and no later run has shown otherwise."""

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.history.drift import State, host_checks
from webapp.history.models import HostDrift
from webapp.history.series import series_of, task_selections
from webapp.runs.models import Kind, Run
from webapp.runs.retry import finished_hosts


def note_drift(run: Run) -> None:
    """Of a run that has just ended."""
    # A dry run that goes before an apply is of a change that somebody wants, and that is no drift.
    is_for_a_change = run.is_other_code or run.apply_pending or run.rechecks
    if run.kind is Kind.PIPELINE or is_for_a_change or not run.started_at:
        return
    subject = series_of(run).model_dump_json(exclude={"check", "environment"}, exclude_none=True)
    found = sa.select(HostDrift).join(Run).where(HostDrift.subject == subject)
    known = db.session.scalars(found.where(Run.environment.is_(run.environment))).all()
    if not (known or run.is_check):
        return
    tasks, drifted = task_selections([run.id]).get(run.id, ""), set()
    if run.is_check:
        checks = host_checks(run).items()
        drifted = {host for host, check in checks if check.state is State.DRIFTED}
        judged = drifted | {h for h, c in checks if c.complete and c.findings.found_in_order}
    else:
        judged = finished_hosts(run)
    for each in known:
        if each.host in judged and tasks in ("", each.tasks):
            db.session.delete(each)
    own, before = {"run_id": run.id, "subject": subject, "tasks": tasks}, {e.host for e in known}
    db.session.add_all(HostDrift(host=host, is_new=host not in before, **own) for host in drifted)


def newly_drifted_hosts(run: Run) -> list[str]:
    theirs = sa.select(HostDrift.host).filter_by(run_id=run.id, is_new=True)
    return list(db.session.scalars(theirs.order_by(HostDrift.host)))


def drift_found_in(host: sa.ColumnElement[str]) -> sa.ScalarSelect[int]:
    """The latest dry run whose finding stands. `host` is a column of the enclosing query."""
    latest = sa.select(sa.func.max(Run.id)).join_from(HostDrift, Run).where(HostDrift.host == host)
    return latest.correlate_except(HostDrift, Run).scalar_subquery()
