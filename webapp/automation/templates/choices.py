"""The choices that a question takes from the launch's inventory, or from an earlier run."""

from fnmatch import fnmatchcase
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from playdeck.formats.listing import first_few
from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.rights import require_launch
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import ChoicesFrom, QuestionType
from webapp.core.named.placement import environment_of
from webapp.core.problems import FieldError, Invalid, suggestion
from webapp.core.reading.fields import Line, Schema, validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.projects.folders import DEFAULT
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run
from webapp.runs.outputs import outputs_of
from webapp.runs.plan import plan_run
from webapp.runs.preview import preview_job
from webapp.runs.request import RunRequest

_FINDS_HOSTS = {
    *("inventory", "inventory_text", "inventory_paths", "limit", "credential"),
    *("project", "ref", "directory", "queue", "sandbox"),
}
_IN_EVERY_INVENTORY = ("all", "ungrouped")
_MOST_NAMED = 20


class ChoicesQuery(Schema):
    question: Line
    inventory: Line | None = Field(None, description="The one that the launch would choose.")


def offered_choices(name: str, query: ChoicesQuery, by: Actor) -> list[Any]:
    require_launch(name, by)
    saved, template = templates.get(name), templates.body_of(name, "template")
    question = next((each for each in template.survey if each.name == query.question), None)
    if question is None:
        raise Invalid("question", f"The survey of {name} has no question {query.question}.")
    if not question.choices_from:
        return list(question.choices)
    if not question.choices_from.output:
        check_input(template, {}, query.as_given({"inventory"}), answers_follow=True)
        where = environment_of(saved.used_with(query.inventory))
        by.as_launcher(name).require(Permission.LAUNCH_TEMPLATES, where)
    return _choices_of(question.choices_from, template, query.inventory)


def _choices_of(source: ChoicesFrom, template: TemplateIn, inventory: str | None) -> list[Any]:
    if source.output:
        return _from_output(source.output, str(source.template))
    hosts = _hosts_with_groups(template.request, source.hosts or "all", inventory)
    if source.hosts:
        return sorted(hosts)
    patterns = [each.strip() for each in str(source.groups).split(",")]
    unwanted = [each[1:] for each in patterns if each.startswith("!")]
    return [
        name
        for name in sorted({group for groups in hosts.values() for group in groups})
        if any(fnmatchcase(name, each) for each in patterns)
        if not any(fnmatchcase(name, each) for each in unwanted)
        if name in patterns or name not in _IN_EVERY_INVENTORY
    ]


def check_choices(template: TemplateIn, answers: dict[str, Any], inventory: str | None) -> None:
    """It also gives each answer its choice's type, since a form sends a number as text."""
    errors = []
    for question in template.survey:
        name, is_list = question.name, question.type is QuestionType.CHOICES
        if not question.choices_from or answers.get(name) in (None, []):
            continue
        try:
            known = {str(e): e for e in _choices_of(question.choices_from, template, inventory)}
            picks = list(map(str, answers[name] if is_list else [answers[name]]))
            if wrong := [each for each in picks if each not in known]:
                raise Invalid("", _choose_from(list(known), wrong[0]))
        except Invalid as problem:
            errors.append(FieldError(f"extra_vars.{name}", problem.errors[0].message))
        else:
            answers[name] = [known[each] for each in picks] if is_list else known[picks[0]]
    if errors:
        raise Invalid.of(errors)


def _choose_from(known: list[str], wrong: str) -> str:
    if not known:
        return "There is nothing to choose from at present."
    return f"Choose from: {first_few(known, _MOST_NAMED)}.{suggestion(wrong, known)}"


def _from_output(name: str, template: str) -> list[Any]:
    """The query finds only runs that the launcher may see."""
    good = sa.select(Run).filter_by(template=template, status=Status.SUCCESSFUL, is_check=False)
    if not (run := db.session.scalar(good.order_by(Run.finished_at.desc()).limit(1))):
        raise Invalid(
            "", f"The choices come from {template}, which has no successful run that you may see."
        )
    found = outputs_of(run).get(name)
    choices = list(found) if isinstance(found, list | dict) else [found]
    if not all(type(each) in (str, int, float) for each in choices):
        raise Invalid("", f"Run {run.id} has not put out `{name}` as a list of texts or numbers.")
    return list(dict.fromkeys(choices))


def _hosts_with_groups(
    run: RunRequest, pattern: str | list[str], inventory: str | None
) -> dict[str, list[str]]:
    """On the template's own ref, and with none of its plays, so that no new code is loaded."""
    request = run.as_given(_FINDS_HOSTS) | {"module": "ping", "hosts": pattern}
    request |= {"inventory": inventory} if inventory else {}
    request.setdefault("project", DEFAULT if run.playbook else None)
    planned = plan_run(validate(RunRequest, request))
    planned.job.environment = environment_of(planned.uses) or None
    return {host: groups for host, groups in preview_job(planned.job).hosts.items() if groups}
