"""Whether a dry run still tells what its apply would do."""

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.automation.launching.fingerprints import KEYS, fingerprint
from webapp.automation.launching.models import DryRunBasis
from webapp.core.named.uses import in_words
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.history.models import HostVisit
from webapp.runs.models import Run, RunHost

AGAIN = "Start a new dry run."


def why_stale(dry_run_id: int) -> str | None:
    """From the database alone, so that it can be asked under the write lock."""
    with seeing_everything():
        if (dry_run := db.session.get(Run, dry_run_id)) is None:
            return f"The dry run {dry_run_id} has been deleted. {AGAIN}"
        if (basis := db.session.get(DryRunBasis, dry_run_id)) is None:
            return f"An earlier release made run {dry_run_id}, and kept too little of it. {AGAIN}"
        was = {path: each for path, each in sorted(basis.things.items()) if path != KEYS}
        if changed := [in_words(path) for path in was if fingerprint(path) != was[path]]:
            return f"Changed since the dry run: {', '.join(changed)}. {AGAIN}"
        return _changed_host(dry_run)


def _changed_host(dry_run: Run) -> str | None:
    # A host of the same name in another environment is another host.
    other = aliased(Run)
    changed = (
        sa.select(HostVisit.run_id, HostVisit.host)
        .join_from(RunHost, HostVisit, HostVisit.host == RunHost.host)
        .join(other, other.id == HostVisit.run_id)
        .where(RunHost.run_id == dry_run.id, HostVisit.seen_at > dry_run.started_at)
        .where(HostVisit.changed, ~other.is_check)
        .where(other.environment.is_not_distinct_from(dry_run.environment))
    )
    if found := db.session.execute(changed.limit(1)).first():
        return f"Run {found.run_id} has changed the host {found.host} since the dry run. {AGAIN}"
    return None
