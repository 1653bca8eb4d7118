"""What is fixed when a pipeline is launched, and what each of its steps gets of that."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import sqlalchemy as sa
from pydantic import BaseModel

from webapp.accounts.models import User
from webapp.accounts.standings import actor_of
from webapp.automation.launching.models import Pipeline
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.steps import StepIn
from webapp.core.problems import Forbidden
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Role
from webapp.rundir.job import Job, Source
from webapp.runs.request import RunRequest


class Launcher(BaseModel):
    name: str
    user_id: int | None
    """None for a schedule or a webhook."""
    ceiling: Role
    token_id: int | None
    token_name: str | None

    def as_now(self) -> Actor:
        """A token's limit on roles still holds. Its end does not stop what it has launched."""
        if self.user_id is None:
            return Actor(self.name, Role.OPERATOR, is_everywhere=True)
        user = db.session.get(User, self.user_id, populate_existing=True)
        if user is None or user.disabled:
            raise Forbidden(f"{self.name}, who launched the pipeline, is disabled or deleted.")
        actor = actor_of(user, self.ceiling)
        return replace(actor, token_id=self.token_id, token_name=self.token_name)


class Answers(BaseModel):
    values: dict[str, Any] = {}
    secret: set[str] = set()
    """The names of those that stay secret, whatever question they answer."""

    def __or__(self, later: "Answers") -> "Answers":
        given = {name: value for name, value in later.values.items() if value is not None}
        secret = (self.secret - given.keys()) | (later.secret & given.keys())
        return Answers(values=self.values | given, secret=secret)


class PipelinePlan(BaseModel):
    steps: list[StepIn]
    secrets_of_steps: dict[str, set[str]]
    """By step, the names of the secrets in its `extra_vars`."""
    answers: Answers
    fields: dict[str, Any]
    """What the launch set of the pipeline's `ask`."""
    commits: dict[str, str] = {}
    """By `pin_of`."""
    branches: dict[str, str] = {}
    """As a source's, for all of them."""
    launcher: Launcher

    @classmethod
    def of(cls, run_id: int) -> Self:
        stored = sa.select(Pipeline.plan).filter_by(run_id=run_id)
        return cls.model_validate(db.session.execute(stored).scalar_one())

    def launch_of(
        self, step: StepIn, template: TemplateIn, passed_on: Answers
    ) -> tuple[RunRequest, set[str]]:
        """The step's request, and the names of its secret answers."""
        asked = {question.name for question in template.survey}
        taken = {name: value for name, value in passed_on.values.items() if name in asked}
        own = Answers(values=step.extra_vars, secret=self.secrets_of_steps[step.name])
        answers = Answers(values=taken, secret=passed_on.secret & asked) | own
        fields = {k: v for k, v in self.fields.items() if k != "ref" or k in template.ask}
        request = {"template": step.template, "extra_vars": answers.values} | fields | step.fields
        return validate(RunRequest, request), answers.secret


def git_sources(job: Job) -> Iterator[Source]:
    return (each for each in (job.project, job.inventory_project) if each and each.git_url)


def pin_of(source: Source) -> str:
    """A step that names a ref of its own, as a rollback may, has that ref's commit."""
    return f"{source.name}\n{source.git_url}\n{source.ref or ''}"
