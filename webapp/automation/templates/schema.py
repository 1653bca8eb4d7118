"""What a template holds, and which of it is secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from webapp.automation.templates.survey import Question, QuestionType, secret_names
from webapp.common.masking import MASK
from webapp.core.named.schema import ThingIn
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading.fields import Line, Schema, join
from webapp.core.reading.passwords import is_reference
from webapp.core.reading.secrets import Change
from webapp.runs.request import RunRequest, map_request

Askable = Literal[
    "limit", "tags", "skip_tags", "check", "diff", "verbosity", "name", "ref", "inventory"
]
ASKABLE: tuple[str, ...] = get_args(Askable)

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
    secret: Line = Field(description="What the git server signs with, or sends as its token.")
    branches: Annotated[list[Line], Field(max_length=100)] = Field(
        [], description="Branches whose pushes count; `*` is a wildcard."
    )
    tags: Annotated[list[Line], Field(max_length=100)] = Field([], description="The same for tags.")


class TemplateIn(ThingIn):
    read_only = ("webhook_url",)

    description: Line | None = None
    run: RunRequest = Field(description="A run request. Its `extra_vars` are templated.")
    survey: Annotated[list[Question], Field(max_length=200)] = []
    ask: Annotated[list[Askable], Field(max_length=100)] = Field(
        [], description="The run fields that a launch may set."
    )
    inventories: Annotated[list[Line], Field(max_length=100)] = Field(
        [], description="With `inventory` in `ask`, the saved ones that a launch may choose."
    )
    approval: bool = Field(False, description="A second person must approve each run.")
    webhook: WebhookIn | None = None

    @field_validator("run", mode="wrap")
    @classmethod
    def _name_the_field(cls, given: Any, build: ValidatorFunctionWrapHandler) -> Any:
        with errors_under("run"):
            return build(given)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.run.template:
            raise Invalid("run.template", "A template cannot launch another. Say what runs.")
        if self.run.not_before:
            raise Invalid("run.not_before", "Give this with a launch, or use a schedule.")
        self._check_inventories()
        seen = set()
        for index, question in enumerate(self.survey):
            name, field = question.name, f"survey.{index}.name"
            if name in seen:
                raise Invalid(field, f"The survey asks for {name} twice.")
            if name in self.run.secret_vars:
                raise Invalid(field, f"{name} is in `run.secret_vars` too. Use a secret's default.")
            if self.webhook and question.needs_answer and name not in WEBHOOK_ANSWERS:
                raise Invalid("webhook", f"A push cannot answer {name}. Give it a default.")
            if question.default == MASK and question.type is not QuestionType.SECRET:
                message = "This question is no longer a secret. Give its default again, or none."
                raise Invalid(f"survey.{index}.default", message)
            seen.add(name)
        return self

    def _check_inventories(self) -> None:
        if "inventory" not in self.ask:
            if self.inventories:
                raise Invalid(
                    "inventories", "For a launch to choose one, `ask` must list `inventory`."
                )
        elif not self.inventories:
            raise Invalid("inventories", "List the saved inventories that a launch may choose.")
        elif self.run.inventory_text or self.run.inventory not in (None, *self.inventories):
            message = "The template's own inventory must be one of `inventories`, or be left out."
            raise Invalid("run.inventory", message)
        elif self.webhook and self.run.inventory is None:
            raise Invalid(
                "webhook", "A push cannot choose an inventory. Give the template its own."
            )


def map_template(body: dict[str, Any], change: Change) -> dict[str, Any]:
    """The mapper for the secrets of a template."""
    mapped = dict(body)
    if "run" in body:
        mapped["run"] = map_request(body["run"], change, ("run",))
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
