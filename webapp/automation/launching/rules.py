"""What a launch may set. Every way to start or preview a template comes through here."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import check_answers
from webapp.common.git_urls import is_special_ref
from webapp.core.problems import FieldError, Invalid
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.plan import Plan
from webapp.runs.request import RunRequest


@dataclass(frozen=True)
class InheritedInput:
    """What a launch takes from a past run, a push or a schedule. `ask` need not list it."""

    project: str | None = None
    commit: str | None = None
    """Of `project`. It is dropped if the template has moved to another."""
    limit: bool = False
    """Whether the request's `limit` is inherited. A limit can only narrow a run."""
    secret_answers: Collection[str] = ()
    """Answers that were given as secrets, and stay so whatever their questions are now."""


@dataclass
class PlannedLaunch:
    """A template with a launch's input."""

    template: TemplateIn
    whole: RunRequest
    plan: Plan
    commit: str | None


def plan_launch(
    request: RunRequest,
    by: Actor,
    inherited: InheritedInput | None = None,
    run_name: str | None = None,
) -> PlannedLaunch:
    inherited = inherited or InheritedInput()
    name = str(request.template)
    template = templates.body_of(name, "template")
    fields = request.as_given()
    del fields["template"]
    answers = _checked_input(template, fields.pop("extra_vars", {}), fields, inherited)
    fields.setdefault("name", run_name or template.run.name or name)
    whole, plan = plan_template(template, answers, fields, inherited.secret_answers)
    source = plan.job.project
    is_own_ref = request.ref in (None, template.run.ref)
    if source and not is_own_ref and not by.can(Permission.RUN_ANYTHING):
        if is_special_ref(request.ref) and request.ref != "HEAD":
            raise Invalid("ref", "Give a branch, a tag or a commit. Other refs are for editors.")
        source.published_only = True
    if inherited.commit and source and source.git_url and source.name == inherited.project:
        whole.ref = source.ref = inherited.commit
        return PlannedLaunch(template, whole, plan, inherited.commit)
    return PlannedLaunch(template, whole, plan, None)


def _checked_input(
    template: TemplateIn, given: dict[str, Any], fields: dict[str, Any], inherited: InheritedInput
) -> dict[str, Any]:
    allowed = {*template.ask, *(["limit"] if inherited.limit else [])}
    errors = [FieldError(name, _refusal(name, template)) for name in fields if name not in allowed]
    try:
        answers = check_answers(template.survey, given)
    except Invalid as problem:
        errors += problem.errors
    if errors:
        raise Invalid.of(errors)
    return answers


def _refusal(field: str, template: TemplateIn) -> str:
    if field == "secret_vars":
        return "Answer the survey in `extra_vars`. The answer to a secret question is kept secret."
    others = f"only {', '.join(template.ask)}" if template.ask else "no field"
    return f"The template does not let a launch set this. Its `ask` lists {others}."
