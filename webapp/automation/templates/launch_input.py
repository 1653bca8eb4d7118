"""Whether a template takes a launch's input."""

from typing import Any

from webapp.automation.templates.models import inventory_paths
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.survey import check_answers
from webapp.core.named.uses import in_sight
from webapp.core.problems import FieldError, Invalid


def check_input(
    template: TemplateIn,
    given: dict[str, Any],
    fields: dict[str, Any],
    inherits_limit: bool = False,
    answers_follow: bool = False,
) -> dict[str, Any]:
    """Refuse what the template does not let a launch set, and return the survey's answers.

    With `answers_follow`, as for a step that has yet to get outputs, none is required.
    """
    allowed = {*template.ask, "not_before", *(["limit"] if inherits_limit else [])}
    errors = [FieldError(name, _refusal(name, template)) for name in fields if name not in allowed]
    if template.inventories:
        errors += _check_choice(template, fields.get("inventory", template.request.inventory))
    survey = [
        each
        for each in template.survey
        if each.name in given or not (answers_follow and each.needs_answer)
    ]
    takes_any = "extra_vars" in template.ask
    for name in given.keys() & (template.run.secret_vars if takes_any and template.run else ()):
        message = "This is one of the template's secrets, which a launch may not replace."
        errors.append(FieldError(f"extra_vars.{name}", message))
    try:
        answers = check_answers(survey, given, takes_any)
    except Invalid as problem:
        errors += problem.errors
    if errors:
        raise Invalid.of(errors)
    return answers


def _check_choice(template: TemplateIn, chosen: Any) -> list[FieldError]:
    paths = in_sight(inventory_paths({"inventories": template.inventories}))
    if chosen in (names := [each.partition("/")[2] for each in paths]):
        return []
    return [FieldError("inventory", f"Choose one of these: {', '.join(names)}.")]


def _refusal(name: str, template: TemplateIn) -> str:
    if name == "secret_vars":
        return "Answer the survey in `extra_vars`. The answer to a secret question is kept secret."
    others = f"only {', '.join(template.ask)}" if template.ask else "no field"
    return f"The template does not let a launch set this. Its `ask` lists {others}."
