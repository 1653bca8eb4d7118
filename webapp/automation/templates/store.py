"""The saved templates, and what is checked when one is saved."""

from webapp.automation.templates import signals
from webapp.automation.templates.answer_patterns import check_size
from webapp.automation.templates.direct_uses import named_in
from webapp.automation.templates.models import Template, inventory_paths
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.rights import require_powers
from webapp.automation.templates.schema import (
    WEBHOOK_ANSWERS,
    TemplateIn,
    errors_under,
    map_template,
)
from webapp.automation.templates.step_checks import broken_pipelines, check_steps
from webapp.automation.templates.survey import QuestionType
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Invalid
from webapp.core.reading.fields import words
from webapp.core.web.permissions import Actor
from webapp.resources.inventories.store import inventories
from webapp.resources.projects.missing import warn_of_missing
from webapp.resources.projects.store import projects
from webapp.runs.plan import refuse_masks
from webapp.runs.request import RunRequest

_TAKE_TEXT = (QuestionType.TEXT, QuestionType.TEXTAREA, QuestionType.SECRET, QuestionType.CHOICE)


def _missing_paths(run: RunRequest, project: str | None) -> list[str]:
    wanted = {
        "playbook": words(run.playbook),
        "inventory": words(run.inventory_paths),
        "file of variables": words(run.vars_files),
    }
    if not (project and any(wanted.values())):
        return []
    if run.directory:
        return []  # The project's files are listed only from its own folder.
    if run.ref not in (None, projects.body_of(project, "project").ref):
        return [f"The paths were not checked, because `{run.ref}` is not the project's own branch."]
    return [
        warning
        for kind, paths in wanted.items()
        if paths
        for warning in warn_of_missing(project, kind, paths)
    ]


def _unanswered_by_pushes(given: TemplateIn, before: Template | None) -> list[str]:
    if not given.webhook:
        return []
    kinds = {each.name: each.type for each in given.survey}
    had = {each["name"] for each in before.masked.get("survey", [])} if before else set()
    gone = [
        f"The webhook no longer passes {name} to the run. A push answers only that name."
        for name in WEBHOOK_ANSWERS
        if name in had and name not in kinds
    ]
    return gone + [
        f"The webhook will refuse every push, because a push answers {name} with text."
        for name in WEBHOOK_ANSWERS
        if name in kinds and kinds[name] not in _TAKE_TEXT
    ]


def _check(name: str, given: TemplateIn, by: Actor) -> CheckResult:
    for index, question in enumerate(given.survey):
        try:
            check_size(question.pattern or "")
        except ValueError as error:
            raise Invalid(f"survey.{index}.pattern", str(error)) from None
    if given.run:
        require_powers(given.run, by)
    checked = _check_pipeline(name, given) if given.steps else _check_run(name, given)
    checked.columns["launchers"] = given.launchers or None
    checked.warnings += _unanswered_by_pushes(given, templates.find(name))
    for _, found in signals.template_checked.send(name, survey=given.survey):
        checked.warnings += found
    return checked


def _check_pipeline(name: str, given: TemplateIn) -> CheckResult:
    check_steps(name, given, templates.body_of)
    chosen = [inventories.path(step.inventory) for step in given.steps if step.inventory]
    launched = [templates.path(step.template) for step in given.steps if step.template]
    return CheckResult(uses=[*chosen, *launched])


def _check_run(name: str, given: TemplateIn) -> CheckResult:
    for index, inventory in enumerate(given.inventories):
        inventories.body_of(inventory, f"inventories.{index}")
    with errors_under("run"):
        for fields in [{"inventory": each} for each in given.inventories] or [{}]:
            refuse_masks(given.request)
            _, plan = plan_template(given, {}, fields)
    if "ref" in given.ask and not (plan.job.project and plan.job.project.git_url):
        raise Invalid("ask", "`ref` goes only with a git project.")
    warnings = _missing_paths(given.request, plan.project) + broken_pipelines(name, given)
    uses = named_in(given.request.as_given()) & set(plan.uses)
    uses.update(inventory_paths({"inventories": given.inventories}))
    return CheckResult(uses=uses, warnings=warnings)


templates: NamedThingStore[Template, TemplateIn] = NamedThingStore(
    "templates", "template", Template, TemplateIn, map_template, _check
)
