"""What a project keeps about its `config` file. `automation.configuration` applies the file."""

from datetime import datetime
from typing import Any, Self

import sqlalchemy as sa
from pydantic import BaseModel

from webapp.accounts.models import User
from webapp.core.named.models import KINDS
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor
from webapp.resources.projects.models import Project
from webapp.resources.projects.schema import ProjectIn

# Whoever changes one of these chooses what the file says, so it then has only their rights.
_CHOOSE_THE_FILE = ("config", "config_secrets", "git_url", "ref", "path", "directory", "credential")
_NOT_FOR_YOU = "The cause may name things in an environment of which you are not a member."


class ConfigState(BaseModel):
    commit: str | None = None
    applied_at: datetime | None = None
    """Both are of the last good file."""
    warnings: list[str] = []
    tried_commit: str | None = None
    tried_at: datetime | None = None
    """When the fetch for the last try began. None if a try is due."""
    errors: list[str] = []
    retry_at: datetime | None = None
    """After trouble that may pass."""
    sight: list[str] | None = []
    """The environments that `errors` and `warnings` may tell of. None is all of them."""

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls.model_validate(project.config_state or {})

    def errors_for(self, reader: Actor) -> list[str]:
        return [_NOT_FOR_YOU] if self.errors and not self._is_open_to(reader) else self.errors

    def warnings_for(self, reader: Actor) -> list[str]:
        return self.warnings if self._is_open_to(reader) else []

    def _is_open_to(self, reader: Actor) -> bool:
        return reader.is_everywhere if self.sight is None else all(map(reader.sees, self.sight))


def projects_with_config() -> list[Project]:
    configured = sa.select(Project).where(Project.config_state.is_not(None))
    return list(db.session.scalars(configured.order_by(Project.name)))


def config_user(project: Project) -> User | None:
    """None if they have been deleted or disabled."""
    user = db.session.get(User, project.config_user_id or 0, populate_existing=True)
    return None if user is None or user.disabled else user


def config_columns(before: Project | None, given: ProjectIn, by: Actor) -> dict[str, Any]:
    """What a save of the project changes in them."""
    if not given.config:
        return dict.fromkeys(("config_user_id", "config_ceiling", "config_state"))
    if before and config_user(before):
        old, new = before.with_secrets, given.as_given()
        if all((old.get(each) or None) == (new.get(each) or None) for each in _CHOOSE_THE_FILE):
            return {}
    last = ConfigState.of(before) if before else ConfigState()
    in_force = last.model_dump(mode="json", include={"commit", "applied_at"})
    return {"config_user_id": by.user_id, "config_ceiling": by.ceiling, "config_state": in_force}


def things_of(project: str) -> list[tuple[str, str]]:
    """The kind and name of those that it manages, and that the reader may see."""
    return [
        (plural, name)
        for plural, model in sorted(KINDS.items())
        for name in db.session.scalars(
            sa.select(model.name).filter_by(managed_by=project).order_by(model.name)
        )
    ]


def release_things_of(project: str) -> None:
    """They stay as they are, and can be edited again."""
    for model in KINDS.values():
        db.session.execute(sa.update(model).filter_by(managed_by=project).values(managed_by=None))
