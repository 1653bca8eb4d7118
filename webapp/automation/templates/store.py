"""The saved templates."""

from webapp.automation.templates import signals
from webapp.automation.templates.answer_patterns import check_size
from webapp.automation.templates.cautions import missing_paths, unanswered_by_pushes
from webapp.automation.templates.direct_uses import named_in
from webapp.automation.templates.models import Template, inventory_paths
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.rights import require_powers
from webapp.automation.templates.schema import TemplateIn, errors_under, map_template
from webapp.automation.templates.step_checks import broken_pipelines, check_steps
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor
from webapp.resources.inventories.store import inventories
from webapp.runs.plan import refuse_masks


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
    checked.warnings += unanswered_by_pushes(given, templates.find(name))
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
    warnings = missing_paths(given.request, plan.project) + broken_pipelines(name, given)
    uses = named_in(given.request.as_given()) & set(plan.uses)
    uses.update(inventory_paths({"inventories": given.inventories}))
    return CheckResult(uses=uses, warnings=warnings)


templates: NamedThingStore[Template, TemplateIn] = NamedThingStore(
    "templates", "template", Template, TemplateIn, map_template, _check
)
