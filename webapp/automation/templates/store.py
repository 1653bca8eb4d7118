"""The saved templates."""

from webapp.automation.templates.models import Template
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.schema import TemplateIn, errors_under, map_template
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor


def _check(_name: str, given: TemplateIn, _by: Actor) -> CheckResult:
    with errors_under("run"):
        _, plan = plan_template(given, {}, {})
    if "ref" in given.ask and not (plan.job.project and plan.job.project.git_url):
        raise Invalid("ask", "`ref` goes only with a git project.")
    return CheckResult(uses=plan.uses)


templates = NamedThingStore("templates", "template", Template, TemplateIn, map_template, _check)
