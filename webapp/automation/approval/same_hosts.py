"""Holding an apply to the hosts of its dry run."""

import json

import sqlalchemy as sa

from webapp.automation.approval.staleness import AGAIN
from webapp.core.problems import Conflict, Invalid
from webapp.core.storage.database import db
from webapp.rundir.job import Job
from webapp.runs.chunks import lines_after
from webapp.runs.models import RunHost
from webapp.runs.preview import preview_job

_MOST_NAMED = 5


def hosts_of(run_id: int) -> list[str]:
    mine = sa.select(RunHost.host).filter_by(run_id=run_id)
    return list(db.session.scalars(mine.order_by(RunHost.host)))


def check_same_hosts(job: Job, dry_run_id: int) -> None:
    """Ask Ansible, since an inventory can change with no save. It checks `job.basis` too."""
    try:
        found = set(preview_job(job).hosts)
    except Conflict as problem:
        raise Conflict(f"{problem.detail} {AGAIN}") from None
    except Invalid as problem:
        if problem.errors[0].field:
            raise Conflict(f"The hosts cannot be listed. {problem.errors[0].message}") from None
        return  # Its plays get their hosts only as it runs. The apply is still limited to these.
    before = set(hosts_of(dry_run_id))
    gone = before - found
    differences = {"new": found - before, "gone": gone and gone - _added_in(dry_run_id)}
    if named := [f"{how}: {_some(hosts)}" for how, hosts in differences.items() if hosts]:
        raise Conflict(f"The hosts are not those of the dry run ({'; '.join(named)}). {AGAIN}")


def _added_in(run_id: int) -> set[str]:
    """By `add_host`, which no inventory lists."""
    added, after = set(), 0
    while lines := lines_after(run_id, after):
        after += len(lines)
        for event in (json.loads(line) for line in lines if b'"add_host"' in line):
            result = event.get("result", {})
            for each in (result, *result.get("results", [])):
                added.add(each.get("add_host", {}).get("host_name"))
    return added


def _some(hosts: set[str]) -> str:
    more = f" and {len(hosts) - _MOST_NAMED} more" if len(hosts) > _MOST_NAMED else ""
    return ", ".join(sorted(hosts)[:_MOST_NAMED]) + more
