"""Turning a template and a launch's input into a job."""

from collections.abc import Collection
from typing import Any

from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.survey import QuestionType
from webapp.common.ansible_names import LOCALHOST
from webapp.core.reading.documents import as_data
from webapp.core.reading.passwords import REFERENCE, map_passwords
from webapp.core.reading.secrets import Place, texts_of
from webapp.runs.plan import Plan, plan_run
from webapp.runs.request import RunRequest, words


def plan_template(
    template: TemplateIn,
    answers: dict[str, Any],
    fields: dict[str, Any],
    secret_answers: Collection[str] = (),
) -> tuple[RunRequest, Plan]:
    """The whole request, for the history, and its plan. The input has been checked already."""
    saved = template.run
    hidden = {each.name for each in template.survey if each.type is QuestionType.SECRET}
    hidden.update(secret_answers)
    plain = {name: value for name, value in answers.items() if name not in hidden}
    secret = saved.secret_vars | {name: answers[name] for name in answers.keys() & hidden}
    own = {name: value for name, value in saved.extra_vars.items() if name not in answers}
    variables = {"extra_vars": own | plain, "secret_vars": secret}
    whole = saved.model_copy(update=fields | {k: v for k, v in variables.items() if v})

    templated, passwords = _with_literal_passwords(own)
    as_planned = {"extra_vars": plain, "limit": saved.limit or whole.limit}
    plan = plan_run(whole.model_copy(update=as_planned), templated)
    job = plan.job
    if saved.limit and "limit" in fields:
        job.second_limit = ",".join(words(fields["limit"]))
    job.guard_localhost = any(
        LOCALHOST.search(answer)
        for each in template.survey
        # A choice or a default is the template's own word.
        if not each.choices
        and isinstance(answer := answers.get(each.name), str)
        and answer != each.default
    )
    if passwords:
        job.secrets = sorted({*job.secrets, *passwords})
        job.secret_files = sorted({*job.secret_files, *job.vars_files})
    return whole, plan


def _with_literal_passwords(variables: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A password is never templated, or `{{` in it would break it. A reference to one is."""
    passwords: list[str] = []

    def keep_literal(_place: Place, value: Any) -> Any:
        if isinstance(value, str) and REFERENCE.fullmatch(value):
            return value
        passwords.extend(texts_of(value))
        return as_data(value)

    return map_passwords(variables, keep_literal, (), templated=False), passwords
