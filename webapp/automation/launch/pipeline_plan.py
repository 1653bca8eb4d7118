"""What is fixed when a pipeline is launched, and what each of its steps gets of that."""

from typing import Any, Self

import sqlalchemy as sa
from pydantic import BaseModel

from playdeck.formats.variable_names import may_be_set
from webapp.automation.launch.models import Pipeline
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.step_checks import as_taken_by
from webapp.automation.templates.steps import StepIn
from webapp.automation.templates.store import templates
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Role
from webapp.runs.request import RunRequest


class Launcher(BaseModel):
    name: str
    user_id: int | None
    """None for a schedule or a webhook."""
    token_id: int | None = None
    token_name: str | None = None

    @property
    def stand_in(self) -> Actor:
        """For planning what was accepted before. The gate asks for the launcher's own rights."""
        return Actor(role=Role.ADMIN, is_everywhere=True, **vars(self))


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
    templates: dict[str, TemplateIn] = {}
    """Those of the steps, by name. A pipeline from before 0.5 has none."""
    independent: bool = False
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

    def template_of(self, step: StepIn) -> TemplateIn:
        name = str(step.template)
        return as_taken_by(step, self.templates.get(name) or templates.body_of(name, "template"))

    def request_of(self, step: StepIn, passed_on: Answers) -> tuple[RunRequest, set[str]]:
        """The step's request, and the names of its secret answers."""
        template = self.template_of(step)
        asked = {question.name for question in template.survey}
        if "extra_vars" in template.ask:
            asked |= set(filter(may_be_set, passed_on.values)) - template.request.secret_vars.keys()
        taken = {name: value for name, value in passed_on.values.items() if name in asked}
        own = Answers(values=step.extra_vars, secret=self.secrets_of_steps[step.name])
        answers = Answers(values=taken, secret=passed_on.secret & asked) | own
        fields = {k: v for k, v in self.fields.items() if k != "ref" or k in template.ask}
        request = {"template": step.template, "extra_vars": answers.values} | fields | step.fields
        return validate(RunRequest, request), answers.secret

    def order_of(
        self, step: StepIn, pipeline: str, place: str, places: list[str]
    ) -> dict[str, Any]:
        """The step's terms. A place that ends in `/` has only the implicit localhost."""
        if self.independent or self.template_of(step).independent:
            return {"line": None}
        is_aside = place.endswith("/") and not all(each.endswith("/") for each in places)
        return {} if is_aside and step.when != "failure" else {"pipeline": pipeline}
