"""The saved templates."""

from webapp.job_templates.models import Template
from webapp.job_templates.planning import plan_template
from webapp.job_templates.schema import TemplateIn, errors_under, map_template
from webapp.named.shelf import Checked, Shelf
from webapp.problems import Invalid
from webapp.web.permissions import Actor


def _check(_name: str, given: TemplateIn, _by: Actor) -> Checked:
    with errors_under("run"):
        _, plan = plan_template(given, {}, {})
    if "ref" in given.ask and not (plan.job.project and plan.job.project.git_url):
        raise Invalid("ask", "`ref` goes only with a git project.")
    return Checked(uses=plan.uses)


templates = Shelf("templates", "template", Template, TemplateIn, map_template, _check)
