"""A run's counts for each host, and their sums.

They are stored once Ansible has given its own, or the run has ended. Until then they are counted
from the results when asked for, since storing them with each batch would take quadratic time.
"""

from typing import Any

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.rundir.vocabulary import RECAP_COUNTS, ResultStatus
from webapp.runs.models import Kind, Result, Run, RunDetails
from webapp.runs.steps import runs_behind

Recap = dict[str, dict[str, int]]

# As in Ansible's own recap, where a changed or ignored result is also ok.
_COUNTED_AS = {ResultStatus.CHANGED: ("ok", "changed"), ResultStatus.IGNORED: ("ok", "ignored")}


def recap_of(run: Run) -> Recap:
    if run.kind is Kind.PIPELINE:
        return _of_steps(run)
    if run.totals is None:
        return _counted(run.id) if run.last_seq else {}
    return db.session.scalar(sa.select(RunDetails.recap).filter_by(run_id=run.id)) or {}


def totals_of(run: Run) -> dict[str, int]:
    return run.totals or add_up(recap_of(run))


def store_recap(run: Run, recap: Recap) -> None:
    db.session.execute(sa.update(RunDetails).filter_by(run_id=run.id).values(recap=recap))
    run.totals = add_up(recap)


def add_up(recap: Recap) -> dict[str, Any]:
    hosts = recap.values()
    return {
        "hosts": len(hosts),
        "failed_hosts": sum(bool(each["failed"] or each["unreachable"]) for each in hosts),
        "changed_hosts": sum(bool(each["changed"]) for each in hosts),
        **{name: sum(each[name] for each in hosts) for name in RECAP_COUNTS},
    }


def _of_steps(pipeline: Run) -> Recap:
    """It is never stored, since it depends on which steps the reader may see."""
    recap: Recap = {}
    for run in runs_behind(pipeline):
        for host, counts in recap_of(run).items():
            so_far = recap.get(host, {})
            recap[host] = {name: so_far.get(name, 0) + counts[name] for name in RECAP_COUNTS}
    return recap


def _counted(run_id: int) -> Recap:
    counts = (
        sa.select(Result.host, Result.status, sa.func.count())
        .where(Result.run_id == run_id)
        .group_by(Result.host.concat(""), Result.status)  # Not by the index of every run's hosts.
        .order_by(sa.func.min(Result.seq))
    )
    recap: Recap = {}
    for host, status, times in db.session.execute(counts):
        of_host = recap.setdefault(host, dict.fromkeys(RECAP_COUNTS, 0))
        for name in _COUNTED_AS.get(status, (status,)):
            of_host[name] += times
    return recap
