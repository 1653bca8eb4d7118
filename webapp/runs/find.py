"""Finding runs."""

from collections.abc import Sequence
from typing import Annotated, Any

import sqlalchemy as sa
from flask import g
from pydantic import Field

from webapp.core.problems import Forbidden, NotFound
from webapp.core.reading.fields import CommaSeparated, Moment
from webapp.core.storage.database import db
from webapp.core.web.paging import BeforeKey, Key
from webapp.core.web.permissions import Actor, require_of_route
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run, RunHost

_OUT_OF_ORDER = 1000


class RunFilter(BeforeKey):
    status: Annotated[list[Status], CommaSeparated] = []
    host: str | None = None
    user: str | None = None
    template: str | None = None
    project: str | None = None
    playbook: str | None = None
    environment: str | None = None
    parent: Key | None = Field(None, description="Only the runs of this pipeline's steps.")
    top_level: bool = Field(False, description="Leave out the runs of pipelines' steps.")
    since: Moment | None = Field(None, description="Created at or after this time.")
    until: Moment | None = Field(None, description="Created before this time.")


def get_run(run_id: int) -> Run:
    if (run := db.session.get(Run, run_id, populate_existing=True)) is None:
        raise NotFound(f"There is no run {run_id}.")
    if not is_of_templates(run, _templates_in_reach()):
        raise Forbidden(f"Run {run_id} is not of a template that this token is limited to.")
    require_of_route(run.environments, *templates_of(run))
    return run


def templates_of(run: Run) -> list[str | None]:
    """A step's run is of its pipeline's template too."""
    of_parent = sa.select(Run.template).filter_by(id=run.parent)
    return [run.template, db.session.scalar(of_parent) if run.parent else None]


def is_of_templates(run: Run, templates: tuple[str, ...] | None) -> bool:
    """Whether a token that is limited to these templates covers the run."""
    return templates is None or any(each in templates for each in templates_of(run))


def list_runs(wanted: RunFilter) -> Sequence[Run]:
    """Newest first: a page, and one more if there is one."""
    oldest, before = id_range(wanted)
    query, key = sa.select(Run), Run.id
    if wanted.host:
        query, key = query.join(RunHost).where(RunHost.host == wanted.host), RunHost.run_id
    matching = query.where(*filter_conditions(wanted), key >= oldest, key < before)
    return db.session.scalars(matching.order_by(key.desc()).limit(wanted.per_page + 1)).all()


def filter_conditions(wanted: RunFilter) -> list[sa.ColumnElement[bool]]:
    """All but those on `host` and on the page's ids."""
    conditions: list[sa.ColumnElement[bool]] = [
        getattr(Run, name) == value
        for name in ("user", "template", "project", "playbook", "environment", "parent")
        if (value := getattr(wanted, name))
    ]
    if wanted.top_level:
        conditions.append(Run.parent.is_(None))
    if wanted.status:
        conditions.append(Run.status.in_(wanted.status))
    # As an expression, so that SQLite walks the ids in order and does not sort the whole period.
    created_at = sa.func.coalesce(Run.created_at, Run.created_at)
    if wanted.since:
        conditions.append(created_at >= wanted.since)
    if wanted.until:
        conditions.append(created_at < wanted.until)
    if (templates := _templates_in_reach()) is not None:
        parents = Run.__table__.alias().c
        pipelines = sa.select(parents.id).where(parents.template.in_(templates))
        conditions.append(Run.template.in_(templates) | Run.parent.in_(pipelines))
    return conditions


def id_range(wanted: RunFilter) -> tuple[int, int]:
    """Ids rise with time, give or take runs that arrive together or a clock that is set back."""

    def edge(extreme: Any, period: sa.ColumnElement[bool], order: Any) -> int | None:
        nearest = sa.select(Run.id).where(period).order_by(order).limit(_OUT_OF_ORDER).subquery()
        found: int | None = db.session.scalar(sa.select(extreme(nearest.c.id)))
        return found

    oldest, before = 0, wanted.before
    if wanted.since:
        oldest = edge(sa.func.min, Run.created_at >= wanted.since, Run.created_at) or before
    if wanted.until:
        newest = edge(sa.func.max, Run.created_at < wanted.until, Run.created_at.desc()) or 0
        before = min(before, newest + 1)
    return oldest, before


def _templates_in_reach() -> tuple[str, ...] | None:
    """Applied here, where every route finds its runs, so that none can forget a token's limit."""
    actor: Actor | None = g.get("actor")
    return actor.templates if actor else None
