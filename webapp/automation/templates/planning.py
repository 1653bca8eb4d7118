"""Turning a template and a launch's input into a job."""

from collections.abc import Collection
from typing import Any

from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.survey import QuestionType
from webapp.core.reading.documents import as_data
from webapp.core.reading.fields import words
from webapp.core.reading.passwords import is_reference, map_passwords
from webapp.core.reading.secrets import Place, texts_of
from webapp.core.storage.off_loop import grows_with_input
from webapp.runs.plan import Plan, plan_run
from webapp.runs.request import RunRequest

_VARIABLE_OF_FIELD = {
    "limit": "ansible_limit",
    "tags": "ansible_run_tags",
    "skip_tags": "ansible_skip_tags",
}


@grows_with_input
def plan_template(
    template: TemplateIn,
    answers: dict[str, Any],
    fields: dict[str, Any],
    secret_answers: Collection[str] = (),
) -> tuple[RunRequest, Plan]:
    """The whole request, for the history, and its plan. The input has been checked already."""
    saved = template.request
    hidden = {each.name for each in template.survey if each.type is QuestionType.SECRET}
    hidden.update(secret_answers)
    plain = {name: value for name, value in answers.items() if name not in hidden}
    secret = saved.secret_vars | {name: answers[name] for name in answers.keys() & hidden}
    own = {name: value for name, value in saved.extra_vars.items() if name not in answers}
    # What a secret question falls back on is a secret too, though it is still templated.
    fallbacks = {name: own[name] for name in own.keys() & hidden if not is_reference(own[name])}
    shown = {name: value for name, value in own.items() if name not in fallbacks} | plain
    whole = saved.model_copy(update=fields)
    for name, variables in (("extra_vars", shown), ("secret_vars", secret | fallbacks)):
        if variables or getattr(saved, name):
            setattr(whole, name, variables)

    templated, passwords = _with_literal_passwords(own)
    as_planned = {"extra_vars": plain, "secret_vars": secret}
    plan = plan_run(whole.model_copy(update=as_planned), templated)
    job = plan.job
    if saved.limit and "limit" in fields:
        job.second_limit = ",".join(words(saved.limit))
    job.guard_localhost, job.answered = True, _answered(template, answers, fields)
    if more_secrets := [*passwords, *texts_of(fallbacks)]:
        job.secrets = sorted({*job.secrets, *more_secrets})
        job.secret_files = sorted({*job.secret_files, *(job.files.keys() & job.vars_files)})
    return whole, plan


def _answered(
    template: TemplateIn, answers: dict[str, Any], fields: dict[str, Any]
) -> dict[str, Any]:
    """The variables that get a launch's own text, and what each would be without it."""
    questions, answered = {each.name: each for each in template.survey}, {}
    for name, answer in answers.items():
        question = questions.get(name)
        default = question.default if question else None
        # A listed choice or a default is the template's own word.
        is_own = question and (question.choices or answer == default)
        if isinstance(answer, str | list | dict) and not is_own:
            answered[name] = template.request.extra_vars.get(name) if default is None else default
    for field in fields.keys() & _VARIABLE_OF_FIELD.keys():
        answered[_VARIABLE_OF_FIELD[field]] = getattr(template.request, field)
    return answered


def _with_literal_passwords(variables: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A password is never templated, or `{{` in it would break it. A reference to one is."""
    passwords: list[str] = []

    def keep_literal(_place: Place, value: Any) -> Any:
        if is_reference(value):
            return value
        passwords.extend(texts_of(value))
        return as_data(value)

    return map_passwords(variables, keep_literal, (), templated=False), passwords
