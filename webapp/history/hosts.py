"""The history by host."""

import json
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import aliased

from webapp.core.problems import NotFound
from webapp.core.reading.fields import CommaSeparated
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out, Time
from webapp.core.web.paging import AfterName, BeforeKey
from webapp.history.models import HostVisit
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import diff_of
from webapp.runs.models import Result, Run, RunHost
from webapp.runs.results import PAGE_BYTES, ResultOut, read_result

_OPEN_RUNS = 4


class HostFilter(AfterName):
    failing: bool | None = None
    q: str | None = Field(None, description="A part of the name.")


class HostResultFilter(BeforeKey):
    status: Annotated[list[ResultStatus], CommaSeparated] = []
    task: str | None = None


class HostOut(Out):
    name: str
    status: ResultStatus = Field(description="Its worst result in its latest run.")
    failing: bool
    run_id: int
    run_name: str
    check: bool
    failed_seq: int | None = Field(description="The result with which it failed in that run.")
    last_seen_at: Time | None
    last_reached_at: Time | None


class FactsOut(Out):
    run_id: int
    seq: int
    gathered_at: Time
    facts: dict[str, Any]


class HostResultOut(ResultOut):
    id: int
    time: Time
    run_id: int
    run_name: str
    check: bool
    diff: str | None


def list_hosts(wanted: HostFilter) -> list[HostOut]:
    """By name: a page, and one more if there is one."""

    # From each name to the next in the index, so the time depends on hosts and not on runs.
    def first_after(name: Any) -> Any:
        return sa.select(sa.func.min(RunHost.host)).where(RunHost.host > name).scalar_subquery()

    names = sa.select(first_after(wanted.after).label("name")).cte(recursive=True)
    names = names.union_all(sa.select(first_after(names.c.name)).where(names.c.name.is_not(None)))
    query = _states(names)
    if wanted.q:
        query = query.where(names.c.name.icontains(wanted.q, autoescape=True))
    if wanted.failing is not None:
        failure = sa.func.coalesce(HostVisit.failed_seq, HostVisit.unreachable_seq)
        query = query.where(failure.is_not(None) if wanted.failing else failure.is_(None))
    page = query.order_by(names.c.name).limit(wanted.per_page + 1)
    return [_show(row) for row in db.session.execute(page)]


def get_host(name: str) -> HostOut:
    row = db.session.execute(_states(sa.select(sa.literal(name).label("name")).subquery())).first()
    if row is None:
        raise NotFound(f"No run in the history has a host named {name[:200]}.")
    return _show(row)


def latest_facts(name: str) -> FactsOut | None:
    gathered = sa.select(HostVisit).where(HostVisit.host == name, HostVisit.facts_at.is_not(None))
    visit = db.session.scalar(gathered.order_by(HostVisit.facts_at.desc()).limit(1))
    if visit is None or visit.facts_seq is None or visit.facts_at is None:
        return None
    facts = read_result(LineReader(visit.run_id), visit.facts_seq).result["ansible_facts"]
    return FactsOut(
        run_id=visit.run_id,
        seq=visit.facts_seq,
        gathered_at=visit.facts_at,
        facts=facts if isinstance(facts, dict) else {},
    )


def host_results(name: str, wanted: HostResultFilter) -> tuple[list[HostResultOut], bool]:
    """Return a page of a host's results, newest first, and whether more follow."""
    query = (
        sa.select(Result.id, Result.seq, Result.run_id, Run.name, Run.is_check)
        .join(Run)
        .where(Result.host == name, Result.id < wanted.before)
    )
    if wanted.status:
        query = query.where(Result.status.in_(wanted.status))
    if wanted.task:
        query = query.where(Result.task == wanted.task)
    rows = db.session.execute(query.order_by(Result.id.desc()).limit(wanted.per_page + 1)).all()
    readers: dict[int, LineReader] = {}
    results: list[HostResultOut] = []
    size = 0
    for result_id, seq, run_id, run_name, check in rows[: wanted.per_page]:
        if size > PAGE_BYTES:
            break
        if len(readers) > _OPEN_RUNS:
            del readers[next(iter(readers))]
        line = readers.setdefault(run_id, LineReader(run_id)).line(seq)
        size += len(line)
        event = json.loads(line)
        event |= {"id": result_id, "run_id": run_id, "run_name": run_name, "check": check}
        results.append(HostResultOut.model_validate(event | {"diff": diff_of(event["result"])}))
    return results, len(rows) > len(results)


def _states(names: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    """Each named host with its latest visit, or else with the latest run that targeted it."""
    name, visits = names.c.name, aliased(HostVisit)

    def of_host(column: Any, host: Any = visits.host) -> Any:
        return sa.select(column).where(host == name).correlate(names)

    visited = of_host(visits.run_id).order_by(visits.seen_at.desc()).limit(1).scalar_subquery()
    targeted = of_host(sa.func.max(RunHost.run_id), RunHost.host).scalar_subquery()
    reached = of_host(sa.func.max(visits.reached_at)).scalar_subquery()
    return (
        sa.select(name, Run.id, Run.name, Run.is_check, reached, HostVisit)
        .join_from(names, Run, Run.id == sa.func.coalesce(visited, targeted))
        .outerjoin(HostVisit, (HostVisit.run_id == Run.id) & (HostVisit.host == name))
    )


def _show(row: sa.Row[*tuple[Any, ...]]) -> HostOut:
    name, run_id, run_name, check, reached_at, visit = row
    failed_seq = visit and (visit.unreachable_seq or visit.failed_seq)
    return HostOut(
        name=name,
        status=_worst(visit),
        failing=bool(failed_seq),
        run_id=run_id,
        run_name=run_name,
        check=check,
        failed_seq=failed_seq,
        last_seen_at=visit and visit.seen_at,
        last_reached_at=reached_at,
    )


def _worst(visit: HostVisit | None) -> ResultStatus:
    if visit is None:
        return ResultStatus.SKIPPED
    if visit.unreachable_seq:
        return ResultStatus.UNREACHABLE
    if visit.failed_seq:
        return ResultStatus.FAILED
    return ResultStatus.CHANGED if visit.changed else ResultStatus.OK
