"""How many hosts have each value of a fact."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.history.fact_names import FactNames
from webapp.history.facts import fleet_values
from webapp.history.hosts import HostChoice, chosen_hosts

_MOST_VALUES = 100


class CountQuery(HostChoice):
    facts: FactNames = Field([], description="The facts to count by, such as `distribution`.")


class ValueCountOut(Out):
    value: str = Field(description="As a `fact` filter takes it.")
    hosts: int


class FactCountOut(Out):
    values: list[ValueCountOut] = Field(description=f"The {_MOST_VALUES} commonest.")
    other: int = Field(description="Hosts with a rarer value.")
    unknown: int = Field(description="Hosts that lack the fact.")


class CountsOut(Out):
    hosts: int = Field(description="How many hosts the filters match.")
    facts: dict[str, FactCountOut]


def count_hosts(wanted: HostChoice, facts: Sequence[str]) -> CountsOut:
    chosen = chosen_hosts(wanted).subquery()
    if not (wanted.fact or wanted.q or wanted.failing is not None):
        total, names = db.session.scalar(sa.select(sa.func.count()).select_from(chosen)) or 0, None
    else:
        names = db.session.scalars(sa.select(chosen)).all()
        total = len(names)
    return CountsOut(hosts=total, facts={fact: _count(fact, names, total) for fact in facts})


def _count(fact: str, names: Sequence[str] | None, total: int) -> FactCountOut:
    values, hosts = fleet_values(fact, names=names), sa.func.count()
    commonest = (
        sa.select(values.c.text, hosts, sa.func.sum(hosts).over())
        .where(values.c.text != "")
        .group_by(values.c.text)
        .order_by(hosts.desc(), values.c.text)
    )
    rows = db.session.execute(commonest.limit(_MOST_VALUES)).all()
    known = rows[0][2] if rows else 0
    return FactCountOut(
        values=[ValueCountOut(value=value, hosts=count) for value, count, _ in rows],
        other=known - sum(count for _, count, _ in rows),
        unknown=max(0, total - known),
    )
