"""What the home page says about runs, freezes and refusals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import Freeze
from webapp.accounts.environments.store import rules_of
from webapp.automation.schedules.models import Firing, FiringOutcome, Schedule
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.projects.config import ConfigState, projects_with_config
from webapp.resources.projects.models import Project
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs.find import RunFilter, list_runs
from webapp.runs.models import Run, Trigger

FAILURES = (Status.FAILED, Status.ERROR, Status.TIMEOUT)

_DAYS = 14
_MOST_LISTED = 8
_HELD = (Status.WAITING, Status.QUEUED)
"""A step counts by itself only in these, of which its running pipeline tells nothing."""


@dataclass
class Day:
    date: date
    since: datetime
    until: datetime
    outcomes: Counter[Status] = field(default_factory=Counter)
    """Every kind of failure counts as `failed`."""


def latest(*statuses: Status, since: datetime | None = None) -> Sequence[Run]:
    wanted = RunFilter(status=list(statuses), since=since, per_page=_MOST_LISTED)
    wanted.top_level = not any(each in _HELD for each in statuses)
    return list_runs(wanted)[:_MOST_LISTED]


def dropped_requests(reader: Actor) -> Sequence[Run]:
    """Of the last week: the reader's own, and those of schedules and pushes that concern them."""
    is_own = (Run.user == reader.name) & (
        Run.created_at >= reader.since if reader.since else sa.true()
    )
    lately = sa.select(Run).where(Run.dropped_at > now() - timedelta(days=7))
    theirs = lately.where(is_own | Run.trigger.in_([Trigger.SCHEDULE, Trigger.WEBHOOK]))
    found = db.session.scalars(
        theirs.order_by(Run.dropped_at.desc()).limit(10 * _MOST_LISTED)
    ).all()
    pipelines = {run.id for run in found}
    return [
        run
        for run in found
        if run.parent not in pipelines
        if run.user == reader.name or reader.can(Permission.LAUNCH_TEMPLATES, run.environment)
    ][:_MOST_LISTED]


def unended_counts() -> Counter[Status]:
    counts = sa.select(Run.status, sa.func.count()).where(Run.status.in_(UNENDED))
    counts = counts.where(Run.parent.is_(None) | Run.status.in_(_HELD))
    return Counter(dict(db.session.execute(counts.group_by(Run.status)).all()))


def outcomes_by_day(zone: tzinfo) -> list[Day]:
    """The last two weeks, in days that begin at the reader's midnight."""
    today = now().astimezone(zone).date()
    dates = [today - timedelta(days=back) for back in range(_DAYS - 1, -2, -1)]
    starts = [datetime.combine(each, time(), zone) for each in dates]
    days = [Day(*parts) for parts in zip(dates, starts, starts[1:], strict=False)]
    which = sa.case(*((Run.created_at < day.until, index) for index, day in enumerate(days)))
    counts = (
        sa.select(which.label("day"), Run.status, sa.func.count())
        .where(Run.created_at >= starts[0], Run.created_at < starts[-1], Run.parent.is_(None))
        .group_by("day", Run.status)
    )
    for index, status, count in db.session.execute(counts):
        if status.ended:
            days[index].outcomes[Status.FAILED if status in FAILURES else status] += count
    return days


def freezes() -> dict[str, Freeze]:
    """Those in force, by environment."""
    marked = sa.select(Environment.name).where(
        Environment.masked["frozen"].as_string().is_not(None)
    )
    names = db.session.scalars(marked.order_by(Environment.name)).all()
    return {name: freeze for name in names if (freeze := rules_of(name).freeze)}


def refused_schedules() -> Sequence[sa.Row[str, datetime, str | None]]:
    """The `name`, `due_at` and `message` of each whose last time was refused, unless paused."""
    last = sa.select(sa.func.max(Firing.id)).where(Firing.schedule_id == Schedule.id)
    refused = (
        sa.select(Schedule.name, Firing.due_at, Firing.message)
        .join_from(Schedule, Firing, Firing.id == last.correlate(Schedule).scalar_subquery())
        .where(Schedule.due_at.is_not(None), Firing.outcome == FiringOutcome.REFUSED)
    )
    return db.session.execute(refused.order_by(Schedule.name)).all()


def refused_configs(reader: Actor) -> list[tuple[Project, list[str]]]:
    """Each project whose newest `config` file was not applied, with the errors."""
    return [
        (project, errors)
        for project in projects_with_config()
        if (errors := ConfigState.of(project).errors_for(reader))
        and any(reader.can(Permission.EDIT_THINGS, each) for each in project.environments)
    ]
