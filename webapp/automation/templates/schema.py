"""What a template holds, and which of it is secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from webapp.automation.templates.launch_fields import Askable, map_answers
from webapp.automation.templates.steps import MOST_STEPS, StepIn, check_order
from webapp.automation.templates.survey import Question, QuestionType, secret_names
from webapp.common.masking import MASK
from webapp.core.named.schema import ThingIn
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading.fields import Line, Names, Schema, Typed, join
from webapp.core.reading.passwords import is_reference
from webapp.core.reading.secrets import Change
from webapp.runs.request import RunRequest, map_request

WEBHOOK_ANSWERS = ("webhook_commit", "webhook_ref", "webhook_repository")
"""The questions that a push answers, if the survey has them."""


@contextmanager
def errors_under(field: str) -> Iterator[None]:
    try:
        yield
    except Invalid as problem:
        errors = (FieldError(join(field, path), text) for path, text in problem.errors)
        raise Invalid.of(errors) from None


class WebhookIn(Schema):
    secret: Annotated[Line, Typed.SECRET] = Field(
        description="What the git server signs with, or sends as its token."
    )
    branches: Names = Field([], description="Branches whose pushes count; `*` is a wildcard.")
    tags: Names = Field([], description="The same for tags.")


class TemplateIn(ThingIn):
    read_only = ("webhook_url",)

    title: Annotated[
        Line | None, AfterValidator(lambda text: text if text and text.strip() else None)
    ] = Field(None, description="Any text, shown in place of its name.")
    description: Line | None = None
    run: RunRequest | None = Field(
        None, description="A run request. Its `extra_vars` are templated."
    )
    steps: Annotated[list[StepIn], Field(max_length=MOST_STEPS)] = Field(
        [], description="For a pipeline, in place of `run`."
    )
    survey: Annotated[list[Question], Field(max_length=200)] = []
    ask: Annotated[list[Askable], Field(max_length=100)] = Field(
        [], description="The run fields that a launch may set. `extra_vars` is any variable."
    )
    inventories: Annotated[list[Line], Field(max_length=100)] = Field(
        [], description="With `inventory` in `ask`, the saved ones that a launch may choose."
    )
    approval: bool = Field(False, description="A second person must approve each run.")
    launchers: Names = Field(
        [], description="Users and `@groups` who may launch it where they are only viewers."
    )
    independent: bool = Field(
        False, description="The order of its runs does not matter. They overlap, and none yields."
    )
    recheck: bool = Field(
        True, description="With false, an apply does not look again, as for random content."
    )
    webhook: WebhookIn | None = None

    @field_validator("run", mode="wrap")
    @classmethod
    def _name_the_field(cls, given: Any, build: ValidatorFunctionWrapHandler) -> Any:
        with errors_under("run"):
            return build(given)

    @property
    def request(self) -> RunRequest:
        """`run`, for what cannot be done with a pipeline."""
        if self.run is None:
            raise Invalid(
                "template", "This is a pipeline. Ask this of one of its steps' templates."
            )
        return self.run

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.run and self.steps:
            raise Invalid("steps", "Give `run` or `steps`, not both.")
        if self.run:
            self._check_run(self.run)
        elif self.steps:
            self._check_steps()
        else:
            field = "steps" if "steps" in self.model_fields_set else "run"
            raise Invalid(field, "Say what runs: give `run`, or for a pipeline at least one step.")
        seen = set()
        for index, question in enumerate(self.survey):
            name, field = question.name, f"survey.{index}.name"
            if name in seen:
                raise Invalid(field, f"The survey asks for {name} twice.")
            if self.run and name in self.run.secret_vars:
                raise Invalid(field, f"{name} is in `run.secret_vars` too. Use a secret's default.")
            if self.webhook and question.needs_answer and name not in WEBHOOK_ANSWERS:
                raise Invalid("webhook", f"A push cannot answer {name}. Give it a default.")
            if question.default == MASK and question.type is not QuestionType.SECRET:
                message = "This question is no longer a secret. Give its default again, or none."
                raise Invalid(f"survey.{index}.default", message)
            if self.steps and question.choices_from and not question.choices_from.output:
                message = "A pipeline has no inventory of its own. Take them from an `output`."
                raise Invalid(f"survey.{index}.choices_from", message)
            seen.add(name)
        return self

    def _check_steps(self) -> None:
        check_order(self.steps)
        if self.inventories or "inventory" in self.ask:
            field = "inventories" if self.inventories else "ask"
            raise Invalid(field, "In a pipeline, each step names its own inventory.")
        for index, step in enumerate(self.steps):
            own = {*step.fields, *(["limit"] if step.limit_from else [])}
            for name in own.intersection(self.ask):
                message = "The pipeline asks for this too. Leave it out here, or out of `ask`."
                raise Invalid(f"steps.{index}.{name}", message)

    def _check_run(self, run: RunRequest) -> None:
        if run.template:
            raise Invalid("run.template", "To launch other templates, give `steps` for `run`.")
        if run.tree is not None:
            raise Invalid(
                "run.tree", "A template cannot keep a tree. Push it, and name its project."
            )
        if "ref" in self.ask and not run.sandbox:
            raise Invalid("ask", "With `sandbox: false`, a launch cannot choose the `ref` to run.")
        if run.not_before:
            raise Invalid("run.not_before", "Give this with a launch, or use a schedule.")
        if "inventory" not in self.ask:
            if self.inventories:
                raise Invalid(
                    "inventories", "For a launch to choose one, `ask` must list `inventory`."
                )
        elif not self.inventories:
            raise Invalid("inventories", "List the saved inventories that a launch may choose.")
        elif run.inventory_text or run.inventory not in (None, *self.inventories):
            message = "The template's own inventory must be one of `inventories`, or be left out."
            raise Invalid("run.inventory", message)
        elif self.webhook and run.inventory is None:
            raise Invalid(
                "webhook", "A push cannot choose an inventory. Give the template its own."
            )


def map_template(body: dict[str, Any], change: Change) -> dict[str, Any]:
    """The mapper for the secrets of a template."""
    mapped = dict(body)
    if "run" in body:
        mapped["run"] = map_request(body["run"], change, ("run",))
    if steps := body.get("steps"):
        mapped["steps"] = [map_answers(each, change, ("steps", each["name"])) for each in steps]
    if survey := body.get("survey"):
        hidden = secret_names(survey)
        mapped["survey"] = [
            each | {"default": change(("survey", each["name"], "default"), each["default"])}
            if each["name"] in hidden and each.get("default")
            else each
            for each in survey
        ]
        if own := mapped.get("run", {}).get("extra_vars"):
            # A secret question with no answer falls back on the variable of its name.
            fallbacks = {
                name: change(("run", "extra_vars", name), own[name])
                for name in hidden & own.keys()
                if own[name] not in (None, "") and not is_reference(own[name])
            }
            mapped["run"] = mapped["run"] | {"extra_vars": own | fallbacks}
    if hook := body.get("webhook"):
        mapped["webhook"] = hook | {"secret": change(("webhook", "secret"), hook["secret"])}
    return mapped
