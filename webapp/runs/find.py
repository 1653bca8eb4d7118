"""Finding runs."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import sqlalchemy as sa
from flask import g
from pydantic import AfterValidator, BeforeValidator, Field

from webapp.problems import Forbidden, NotFound
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run, RunHost
from webapp.storage.database import db
from webapp.web.paging import BeforeKey
from webapp.web.permissions import Actor


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("This time is out of range.") from None


def _split_commas(values: Any) -> Any:
    listed = [values] if isinstance(values, str) else values
    return [part for each in listed for part in each.split(",")]


Moment = Annotated[datetime, AfterValidator(_in_utc)]
CommaSeparated = BeforeValidator(_split_commas)


class RunFilter(BeforeKey):
    status: Annotated[list[Status], CommaSeparated] = []
    host: str | None = None
    user: str | None = None
    template: str | None = None
    since: Moment | None = Field(None, description="Created at or after this time.")
    until: Moment | None = Field(None, description="Created before this time.")


def get_run(run_id: int) -> Run:
    if (run := db.session.get(Run, run_id, populate_existing=True)) is None:
        raise NotFound(f"There is no run {run_id}.")
    if (templates := _templates_in_reach()) is not None and run.template not in templates:
        raise Forbidden(f"Run {run_id} is not of a template that this token is limited to.")
    return run


def list_runs(wanted: RunFilter) -> Sequence[Run]:
    """Newest first: a page, and one more if there is one."""
    query = sa.select(Run)
    key = Run.id
    if wanted.host:
        query = query.join(RunHost).where(RunHost.host == wanted.host)
        key = RunHost.run_id
    if wanted.status:
        query = query.where(Run.status.in_(wanted.status))
    if wanted.user:
        query = query.where(Run.user == wanted.user)
    if wanted.template:
        query = query.where(Run.template == wanted.template)
    if (templates := _templates_in_reach()) is not None:
        query = query.where(Run.template.in_(templates))
    if wanted.since:
        query = query.where(Run.created_at >= wanted.since)
    if wanted.until:
        query = query.where(Run.created_at < wanted.until)
    page = query.where(key < wanted.before).order_by(key.desc()).limit(wanted.per_page + 1)
    return db.session.scalars(page).all()


def _templates_in_reach() -> tuple[str, ...] | None:
    """Applied here, where every route finds its runs, so that none can forget a token's limit."""
    actor: Actor | None = g.get("actor")
    return actor.templates if actor else None
