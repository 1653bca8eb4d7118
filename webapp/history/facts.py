"""Reading facts, of one host and across the fleet. Of each fact, the latest value counts."""

import json
import time
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.core.web.api_blueprint import Out, Time
from webapp.history.fact_names import FactPath, is_position
from webapp.history.fact_storing import gatherings_of
from webapp.history.models import HostFact, HostVisit
from webapp.runs.models import Run

_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.1


class FactsOut(Out):
    run_id: int = Field(description="The latest run that gathered any of them.")
    seq: int
    gathered_at: Time
    facts: dict[str, Any]


def latest_facts(host: str) -> FactsOut | None:
    gathered = (
        sa.select(HostVisit.run_id, HostVisit.facts_seq, HostVisit.facts_at)
        .join(Run)
        .where(HostVisit.host == host, HostVisit.facts_at.is_not(None))
    )
    latest = db.session.execute(gathered.order_by(HostVisit.facts_at.desc()).limit(1)).first()
    if latest is None:
        return None
    if _is_restoring(HostFact.host == host):
        facts = {key: value for each in gatherings_of(host) for key, value in each.facts.items()}
    else:
        mine = sa.select(HostFact.prefix + HostFact.name, HostFact.value).join(Run)
        rows = db.session.execute(mine.where(HostFact.host == host).order_by(HostFact.gathered_at))
        facts = {key: json.loads(value) for key, value in rows}
    fields = dict(zip(("run_id", "seq", "gathered_at"), latest, strict=True))
    return FactsOut.model_validate(fields | {"facts": facts})


def _is_restoring(*conditions: sa.ColumnElement[bool]) -> bool:
    """Whether the engine has yet to read facts from older runs."""
    return bool(
        db.session.scalar(sa.select(sa.exists().where(HostFact.run_id.is_(None), *conditions)))
    )


def wait_for_facts() -> bool:
    """After an upgrade or a deletion, give the engine a moment. Return whether all are there."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_restoring():
        if time.monotonic() > deadline:
            return False
        db.session.commit()  # Gives the connection back.
        time.sleep(_POLL_SECONDS)
    return True


def facts_of_hosts(hosts: Collection[str], names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By host and by name. A fact that a host lacks is None."""
    paths = {name: FactPath.of(name) for name in names}
    wanted = (
        sa.select(HostFact.host, HostFact.name, HostFact.value)
        .join(Run)
        .where(HostFact.name.in_({path.fact for path in paths.values()}), HostFact.host.in_(hosts))
    )
    rows = db.session.execute(wanted.order_by(HostFact.gathered_at))
    texts = {(host, fact): value for host, fact, value in rows}

    def read() -> dict[str, dict[str, Any]]:
        return {
            host: {
                name: path.within(json.loads(texts.get((host, path.fact), "null")))
                for name, path in paths.items()
            }
            for host in hosts
        }

    return by_size(sum(map(len, texts.values())), read)


def fleet_values(name: str, after: str = "", names: Sequence[str] | None = None) -> sa.Subquery:
    """The `name` of each host that has the fact, and its `text`. `names` narrows the hosts."""
    path = FactPath.of(name)
    # With `max`, SQLite takes the other columns from that same row.
    latest = (
        sa.select(HostFact.host.label("name"), sa.func.max(HostFact.gathered_at))
        .add_columns(_as_text(HostFact.value, path).label("text"))
        .join(Run)
        .where(HostFact.name == path.fact, HostFact.host > after)
        .group_by(HostFact.host)
    )
    if names is not None:
        # As one JSON value, since a query takes only so many parameters.
        listed = sa.func.json_each(sa.literal(names, sa.JSON)).table_valued("value")
        latest = latest.where(HostFact.host.in_(sa.select(listed.c.value)))
    return latest.subquery()


def hosts_having(name: str, value: str, after: str = "") -> sa.Select[Any]:
    """A list has each of its items. An empty `value` stands for any at all."""
    values = fleet_values(name, after)
    text = values.c.text
    if not value:
        return sa.select(values.c.name).where(text != "")
    is_list = text.startswith("[") & (sa.func.json_valid(text) == 1)
    items = sa.func.json_each(text).table_valued("atom")
    in_list = sa.exists().where(sa.cast(items.c.atom, sa.Text) == value).correlate(values)
    return sa.select(values.c.name).where(
        (text == value) | sa.case((is_list, in_list), else_=False)
    )


def _as_text(value: Any, path: FactPath) -> sa.ColumnElement[str]:
    """As a filter compares it: text without spaces around it, and all else as JSON."""

    def at(steps: str) -> sa.ColumnElement[str]:
        part = sa.func.trim(sa.cast(sa.func.json_extract(value, f"${steps}"), sa.Text), " \t\r\n")
        words = {"true": "true", "false": "false"}
        return sa.case(words, value=sa.func.json_type(value, f"${steps}"), else_=part)

    by_key = "".join(f'."{key}"' for key in path.keys)
    by_position = "".join(f"[{key}]" if is_position(key) else f'."{key}"' for key in path.keys)
    return at(by_key) if by_key == by_position else sa.func.coalesce(at(by_position), at(by_key))
