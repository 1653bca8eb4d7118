"""Schedules that could not launch, and files that were not applied. Neither leaves a run."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from webapp.automation.schedules.models import Firing, FiringOutcome, Schedule
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.projects.config import ConfigState, projects_with_config
from webapp.resources.projects.models import Project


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
