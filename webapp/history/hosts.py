"""The hosts in the history: how each stands, and which of them a filter picks."""

from functools import cache
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import AfterValidator, Field
from sqlalchemy.orm import aliased

from webapp.core.problems import NotFound
from webapp.core.reading.fields import Schema
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out, Time
from webapp.core.web.paging import AfterName
from webapp.history.fact_names import FactFilters, FactNames, split_filter
from webapp.history.facts import facts_of_hosts, hosts_having
from webapp.history.failures import standing_failure
from webapp.history.models import HostVisit
from webapp.history.scopes import scopes_in_sight
from webapp.history.standing_drift import drift_found_in
from webapp.rundir.vocabulary import ResultStatus, Status
from webapp.runs.models import Run, RunHost


class HostChoice(Schema):
    failing: bool | None = None
    drifted: bool | None = None
    q: Annotated[str, AfterValidator(str.strip)] | None = Field(
        None, description="A part of the name."
    )
    fact: FactFilters = Field([], description="`NAME=VALUE`. Give it again for each further one.")


class HostFilter(HostChoice, AfterName):
    facts: FactNames = Field([], description="The facts to show, such as `distribution,kernel`.")

    @property
    def uses_facts(self) -> bool:
        return bool(self.facts or self.fact)


class HostOut(Out):
    name: str
    status: ResultStatus | Literal["would_change"] = Field(
        description="Its worst result in the run `run_id`."
    )
    failing: bool
    drifted_in: int | None = Field(description="The dry run that found it drifted, if it still is.")
    unfinished: bool = Field(
        description="Whether that run stopped before the host had failed or come to its end."
    )
    run_id: int = Field(description="The run whose failure still stands, or else its latest.")
    run_name: str
    environment: str | None = Field(description="That of the run `run_id`.")
    check: bool
    failed_seq: int | None = Field(description="The result with which it failed in that run.")
    last_seen_at: Time | None
    last_reached_at: Time | None
    facts: dict[str, Any] = Field({}, description="Those asked for; null where it lacks one.")


def list_hosts(wanted: HostFilter) -> list[HostOut]:
    """By name: a page, and one more if there is one."""
    # The page is cut first, so that no state is worked out for a host that is not on it.
    names = chosen_hosts(wanted, wanted.after).order_by("name").limit(wanted.per_page + 1)
    hosts = _states(list(db.session.scalars(names)))
    if wanted.facts:
        facts = facts_of_hosts([each.name for each in hosts], wanted.facts)
        for each in hosts:
            each.facts = facts[each.name]
    return hosts


def get_host(name: str) -> HostOut:
    if not (found := _states([name])):
        raise NotFound(f"No run in the history has a host named {name[:200]}.")
    return found[0]


def chosen_hosts(wanted: HostChoice, after: str = "") -> sa.Select[Any]:
    """The `name` of each host that the filters match."""
    filters = sorted(map(split_filter, wanted.fact), key=lambda each: not each[1])
    if filters and filters[0][1]:
        names = hosts_having(*filters.pop(0), after).subquery()
    else:
        names = _every_name(after)
    name = names.c.name
    query = sa.select(name).where(name.is_not(None))
    for fact, value in filters:
        having = hosts_having(fact, value, after)
        query = query.where(name.in_(having) if value else name.not_in(having))
    if wanted.q:
        query = query.where(name.icontains(wanted.q, autoescape=True))
    if wanted.failing is not None:
        failure = standing_failure(name, sa.literal(scopes_in_sight(), sa.JSON))
        query = query.where(failure.is_not(None) if wanted.failing else failure.is_(None))
    if wanted.drifted is not None:
        found = drift_found_in(name)
        query = query.where(found.is_not(None) if wanted.drifted else found.is_(None))
    return query


def _every_name(after: str) -> Any:
    """From each name to the next in the index, so the time depends on hosts and not on runs."""

    def first_after(scope: Any, name: Any) -> Any:
        later = sa.select(RunHost.host).join(Run).where(RunHost.scope == scope, RunHost.host > name)
        return later.order_by(RunHost.host).limit(1).scalar_subquery()

    scope = sa.func.json_each(sa.literal(scopes_in_sight(), sa.JSON)).table_valued("value").c.value
    first = sa.select(scope, first_after(scope, after).label("name")).cte(recursive=True)
    scope, name = first.c
    names = first.union_all(sa.select(scope, first_after(scope, name)).where(name.is_not(None)))
    return sa.select(names.c.name).distinct().subquery()


def _states(names: list[str]) -> list[HostOut]:
    rows = db.session.execute(_states_query(), {"names": names, "scopes": scopes_in_sight()})
    return [_show(row) for row in rows]


@cache
def _states_query() -> sa.Select[*tuple[Any, ...]]:
    """Each named host with its standing failure, its latest visit, or the latest run for it."""
    names = sa.func.json_each(sa.bindparam("names", type_=sa.JSON)).table_valued("value")
    name, visits, targets = names.c.value, aliased(HostVisit), aliased(RunHost)

    def latest(column: Any, order: Any, table: Any = visits) -> Any:
        mine = sa.select(column).join_from(table, Run, Run.id == table.run_id)
        mine = mine.where(table.host == name).correlate(names)
        return mine.order_by(order.desc()).limit(1).scalar_subquery()

    failed = standing_failure(name, sa.bindparam("scopes", type_=sa.JSON))
    passed = latest(sa.case((visits.failed_at.is_(None), visits.run_id)), visits.seen_at)
    targeted = latest(targets.run_id, targets.run_id, targets)
    seen, reached = (latest(each, each) for each in (visits.seen_at, visits.reached_at))
    return (
        sa.select(name, Run.id, Run.name, Run.environment, Run.is_check)
        .add_columns(failed, seen, reached, HostVisit, Run.status, RunHost.finished)
        .add_columns(drift_found_in(name))
        .join_from(names, Run, Run.id == sa.func.coalesce(failed, passed, targeted))
        .outerjoin(HostVisit, (HostVisit.run_id == Run.id) & (HostVisit.host == name))
        .outerjoin(RunHost, (RunHost.run_id == Run.id) & (RunHost.host == name))
        .order_by(name)
    )


def _show(row: sa.Row[*tuple[Any, ...]]) -> HostOut:
    name, run_id, run_name, environment, check, failed_in, seen_at, reached_at, visit = row[:-3]
    status, finished, drifted_in = row[-3:]
    was_cut_short = status.ended and status is not Status.SUCCESSFUL and not finished
    worst = _worst(visit)
    return HostOut(
        name=name,
        status="would_change" if check and worst is ResultStatus.CHANGED else worst,
        drifted_in=drifted_in,
        failing=failed_in is not None,
        unfinished=was_cut_short and failed_in is None,
        run_id=run_id,
        run_name=run_name,
        environment=environment,
        check=check,
        failed_seq=visit and (visit.unreachable_seq or visit.failed_seq),
        last_seen_at=seen_at,
        last_reached_at=reached_at,
    )


def _worst(visit: HostVisit | None) -> ResultStatus:
    if visit is None:
        return ResultStatus.SKIPPED
    if visit.unreachable_seq:
        return ResultStatus.UNREACHABLE
    if visit.failed_seq:
        return ResultStatus.FAILED
    if visit.missed_seq:
        return ResultStatus.IGNORED
    return ResultStatus.CHANGED if visit.changed else ResultStatus.OK
