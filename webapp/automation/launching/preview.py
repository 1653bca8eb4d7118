"""Previewing a run request, under the same rules as its launch."""

from webapp.automation.launching.rules import plan_launch
from webapp.automation.templates.rights import require_launch
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.plan import plan_run
from webapp.runs.preview import Preview, preview_job
from webapp.runs.request import RunRequest


def preview_request(request: RunRequest, by: Actor) -> Preview:
    require_launch(request.template, by)
    if not request.template:
        return preview_job(plan_run(request).job)
    planned = plan_launch(request, by)
    # Loading a playbook runs its lookups and plugins, and nobody has approved those of a `ref`.
    if planned.template.approval and request.ref and not by.can(Permission.RUN_ANYTHING):
        raise Invalid("ref", "This template needs approval, so only its own ref can be previewed.")
    return preview_job(planned.plan.job)
