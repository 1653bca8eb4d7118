"""What a launch may set. Every way to start or preview a template comes through here."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from webapp.job_templates.planning import plan_template
from webapp.job_templates.resolve import templates
from webapp.job_templates.schema import TemplateIn
from webapp.job_templates.survey import check_answers
from webapp.problems import FieldError, Forbidden, Invalid
from webapp.runs.plan import Plan
from webapp.runs.request import RunRequest
from webapp.web.permissions import Actor, Permission


@dataclass(frozen=True)
class Carried:
    """What the server carries over from a past run or a push, and `ask` need not list."""

    project: str | None = None
    commit: str | None = None
    """Of `project`. It is dropped if the template has moved to another."""
    limit: bool = False
    """Whether the request's `limit` is carried over. A limit can only narrow a run."""
    secret_answers: Collection[str] = ()
    """Answers that were given as secrets, and stay so whatever their questions are now."""


@dataclass
class Filled:
    """A template with a launch's input."""

    template: TemplateIn
    whole: RunRequest
    plan: Plan
    commit: str | None


def require_launch(template: str | None, by: Actor) -> None:
    """With None, of a request that names no template."""
    if by.templates is not None and template not in by.templates:
        listed = ", ".join(by.templates) or "none"
        raise Forbidden(f"This token may launch only these templates: {listed}.")
    by.require(Permission.LAUNCH_TEMPLATES if template else Permission.RUN_ANYTHING)


def fill_in(
    request: RunRequest, carried: Carried | None = None, run_name: str | None = None
) -> Filled:
    carried = carried or Carried()
    name = str(request.template)
    template = templates.body_of(name, "template")
    fields = request.as_given()
    del fields["template"]
    answers = _checked_input(template, fields.pop("extra_vars", {}), fields, carried)
    fields.setdefault("name", run_name or template.run.name or name)
    whole, plan = plan_template(template, answers, fields, carried.secret_answers)
    source = plan.job.project
    if carried.commit and source and source.git_url and source.name == carried.project:
        whole.ref = source.ref = carried.commit
        return Filled(template, whole, plan, carried.commit)
    return Filled(template, whole, plan, None)


def _checked_input(
    template: TemplateIn, given: dict[str, Any], fields: dict[str, Any], carried: Carried
) -> dict[str, Any]:
    allowed = {*template.ask, *(["limit"] if carried.limit else [])}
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
