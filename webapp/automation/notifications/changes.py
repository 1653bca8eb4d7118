"""Where a dry run is the first to find drift, or could not tell."""

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.history.drift import State, drifted_hosts, host_checks
from webapp.history.series import series_of
from webapp.runs.models import Result, Run
from webapp.runs.steps import runs_behind


def newly_drifted_hosts(run: Run) -> list[str]:
    drifted = drifted_hosts(run)
    if drifted and (last := _last_dry_run(run)):
        drifted -= drifted_hosts(last)
    return sorted(drifted)


def unchecked_hosts(run: Run) -> list[str]:
    dry_runs = [each for each in runs_behind(run) if each.is_check and each.status.ended]
    checks = (item for each in dry_runs for item in host_checks(each).items())
    return sorted({host for host, check in checks if check.state is State.UNKNOWN})


def _last_dry_run(run: Run) -> Run | None:
    """One that checked nothing, as after a failed fetch, does not make old drift new."""
    earlier = sa.select(Run).where(
        *series_of(run).conditions(),
        Run.is_check,
        Run.id < run.id,
        Run.finished_at.is_not(None),
        sa.exists().where(Result.run_id == Run.id),
    )
    return db.session.scalar(earlier.order_by(Run.id.desc()).limit(1))
