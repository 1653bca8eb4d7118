from webapp.automation.configuration.from_project import (
    fetch_and_apply,
    is_due,
)
from webapp.core.background import Chore, EachInParallel
from webapp.core.storage.database import db
from webapp.resources.projects.config import projects_with_config
from webapp.resources.projects.models import Project


def _apply_if_due(project_id: int) -> None:
    if (project := db.session.get(Project, project_id)) and is_due(project):
        fetch_and_apply(project.name)


_applies = EachInParallel("config file of project", _apply_if_due, threads=2)


def _apply_all_due() -> None:
    _applies.start(each.id for each in projects_with_config() if is_due(each))


chores = [Chore("config files", every=2.0, work=_apply_all_due)]
