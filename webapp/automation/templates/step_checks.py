"""Whether a pipeline's steps and their templates fit together."""

from collections.abc import Callable

import sqlalchemy as sa

from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.models import Template
from webapp.automation.templates.schema import TemplateIn, errors_under
from webapp.automation.templates.step_graph import needs_of
from webapp.automation.templates.steps import StepIn, check_good_path
from webapp.core.named.uses import InUse, every_user_of, users_of
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db

_NOT_FOR_EVERY_STEP = ("name", "ref", "extra_vars")


def check_steps(name: str, pipeline: TemplateIn, body_of: Callable[[str, str], TemplateIn]) -> None:
    path = f"templates/{name}"
    if _pipelines_in(every_user_of(path)):
        raise InUse(
            f"template {name}, which would become a pipeline,", _pipelines_in(users_of(path))
        )
    check_good_path(pipeline.steps)
    errors: list[FieldError] = []
    takes_ref = False
    for index, step in enumerate(pipeline.steps):
        if not step.template:
            continue
        try:
            with errors_under(f"steps.{index}"):
                template = pipeline if step.template == name else body_of(step.template, "template")
                _check_step(pipeline, step, template)
                takes_ref |= "ref" in template.ask
        except Invalid as problem:
            errors += problem.errors
    if errors:
        raise Invalid.of(errors)
    if "ref" in pipeline.ask and not takes_ref:
        raise Invalid("ask", "No step's template asks for `ref`.")


def broken_pipelines(name: str, template: TemplateIn) -> list[str]:
    """Warnings of the pipelines that could no longer launch this template."""
    names = [each.partition("/")[2] for each in _pipelines_in(users_of(f"templates/{name}"))]
    using = sa.select(Template.name, Template.with_secrets).where(Template.name.in_(names))
    warnings = []
    for other, body in db.session.execute(using).all():
        pipeline = validate(TemplateIn, body)
        try:
            for step in pipeline.steps:
                if step.template == name:
                    _check_step(pipeline, step, template)
        except Invalid as problem:
            # The cause may quote a step that the reader cannot see.
            fields = ", ".join(f"`{each.field}`" for each in problem.errors)
            warnings.append(
                f"The pipeline {other} cannot run until a step is edited: see {fields}."
            )
    return warnings


def as_taken_by(step: StepIn, template: TemplateIn) -> TemplateIn:
    """With `all_variables`, the template takes any variable, as if it asked for `extra_vars`."""
    if not step.all_variables or "extra_vars" in template.ask:
        return template
    if not template.request.sandbox:
        message = f"{step.template} has `sandbox: false`, so it must ask for `extra_vars` itself."
        raise Invalid("all_variables", message)
    return template.model_copy(update={"ask": [*template.ask, "extra_vars"]})


def _pipelines_in(users: list[str]) -> list[str]:
    return [each for each in users if each.startswith("templates/")]


def _check_step(pipeline: TemplateIn, step: StepIn, template: TemplateIn) -> None:
    if template.steps:
        raise Invalid("template", f"{step.template} is a pipeline, so it cannot be a step.")
    for name in pipeline.ask:
        # Otherwise a launch that asks for a dry run would run one step for real.
        if name not in (*template.ask, *_NOT_FOR_EVERY_STEP):
            message = f"The pipeline asks for `{name}`, so {step.template} must ask for it too."
            raise Invalid("template", message)
    if step.limit_from and "limit" not in template.ask:
        raise Invalid("limit_from", f"{step.template} must ask for `limit`.")
    check_input(as_taken_by(step, template), step.extra_vars, step.fields, answers_follow=True)
    if needs_of(pipeline.steps)[step.name]:
        return  # What an earlier step will put out, only its run can tell.
    answered = {*step.extra_vars, *(each.name for each in pipeline.survey)}
    for question in template.survey:
        if question.needs_answer and question.name not in answered:
            raise Invalid(
                f"extra_vars.{question.name}",
                f"{step.template} needs an answer to {question.name}. Give it here, ask for it in "
                "the pipeline's survey, or let the step need one that puts it out.",
            )
