"""Which failure of a host still stands, because no later run has shown it to be over.

Only a run in the same environment can show that. Each subquery joins `Run`, and so keeps to the
runs that the reader may see.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.history.evidence import PASSED
from webapp.history.models import HostVisit
from webapp.history.visits import is_command
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.models import Result, Run, RunHost

_NEVER = datetime.min.replace(tzinfo=UTC)


def standing_failure(
    host: sa.ColumnElement[str], scopes: sa.BindParameter[Any]
) -> sa.ScalarSelect[int]:
    """The id of the latest run with such a failure. `host` is a column of the enclosing query."""
    each = sa.func.json_each(scopes).table_valued("value")
    latest = sa.select(sa.func.max(_standing_in(host, each.c.value))).select_from(each)
    return latest.correlate_except(each).scalar_subquery()


def _standing_in(host: sa.ColumnElement[str], scope: sa.ColumnElement[str]) -> sa.ScalarSelect[int]:
    visit = aliased(HostVisit)
    failed_for_real = visit.failed_seq.is_not(None) & ~Run.is_check
    passes = _passes_of_the_same_task(visit)
    return (
        sa.select(Run.id)
        .join_from(visit, Run, Run.id == visit.run_id)
        .where(
            visit.host == host,
            visit.scope == scope,
            # A `ping` or an `uptime` says nothing about a deploy.
            visit.failed_at > _last_passed(host, scope, "worked_at", ~is_command(Run)),
            ~is_command(Run) | (visit.failed_at > _last_passed(host, scope, "worked_at")),
            failed_for_real | (visit.failed_at > _last_passed(host, scope, "reached_at")),
            ~sa.case((Run.is_check, passes.exists()), else_=passes.where(~Run.is_check).exists()),
        )
        .order_by(visit.failed_at.desc())
        .limit(1)
        .correlate_except(visit, Run)
        .scalar_subquery()
    )


def _last_passed(
    host: sa.ColumnElement[str], scope: sa.ColumnElement[str], column: str, *where: Any
) -> sa.ColumnElement[datetime]:
    """When a run last finished on it without a failure."""
    visit, target = aliased(HostVisit), aliased(RunHost)
    time = getattr(visit, column)
    latest = (
        sa.select(time)
        .join_from(visit, Run, Run.id == visit.run_id)
        .join(target, (target.run_id == visit.run_id) & (target.host == visit.host))
        .where(visit.host == host, visit.scope == scope, time.is_not(None), target.finished)
        .where(visit.failed_at.is_(None), visit.missed_seq.is_(None), *where)
        .order_by(time.desc())
        .limit(1)
        .correlate_except(visit, Run, target)
    )
    return sa.func.coalesce(latest.scalar_subquery(), sa.literal(_NEVER, time.type))


def _passes_of_the_same_task(visit: Any) -> sa.Select[int]:
    """For a playbook that only reads, or that never goes to the host, as with `assert`."""
    was_away = visit.reached_at.is_(None) | (visit.reached_at < visit.failed_at)
    failed, later, target = aliased(Result), aliased(Result), aliased(RunHost)
    return (
        sa.select(Run.id)
        .join_from(failed, later, (later.host == failed.host) & (later.id > failed.id))
        .join(Run, Run.id == later.run_id)
        .join(target, (target.run_id == later.run_id) & (target.host == later.host))
        .where(failed.run_id == visit.run_id, failed.seq == visit.failed_seq)
        .where(later.task == failed.task, was_away | ~is_command(Run))
        .where(later.status.in_(PASSED) | (was_away & (later.status == ResultStatus.SKIPPED)))
        .where(Run.id != visit.run_id, target.scope == visit.scope, target.finished)
        .correlate_except(failed, later, Run, target)
    )
