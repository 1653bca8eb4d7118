"""Which hosts a run left to do."""

import sqlalchemy as sa

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.runs.models import Run, RunHost
from webapp.runs.recap import recap_of


def hosts_to_retry(run: Run) -> list[str]:
    if not run.status.ended:
        raise Conflict(f"Run {run.id} has not ended, so its failed hosts are not known yet.")
    unfinished = sa.select(RunHost.host).where(RunHost.run_id == run.id, ~RunHost.finished)
    failed = {
        host for host, counts in recap_of(run).items() if counts["failed"] + counts["unreachable"]
    }
    if not (hosts := failed.union(db.session.scalars(unfinished))):
        raise Conflict(f"No host failed or was left unfinished in run {run.id}.")
    return sorted(hosts)
