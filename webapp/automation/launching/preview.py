"""Previewing a run request, under the same rules as its launch."""

from webapp.automation.launching.rules import plan_launch, with_tree
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.preview import Preview, preview_job
from webapp.runs.request import RunRequest


def preview_request(request: RunRequest, by: Actor) -> Preview:
    request = with_tree(request, by)
    planned = plan_launch(request, by)
    # Loading a playbook runs its lookups and plugins, and nobody has approved those of a `ref`.
    is_editor = by.can(Permission.RUN_ANYTHING, planned.environment)
    if planned.needs_approval and request.ref and not is_editor:
        raise Invalid("ref", "This template needs approval, so only its own ref can be previewed.")
    job = planned.plan.job
    if request.tree and job.project:
        job.project.archive = "".join(request.tree.parts)
    return preview_job(job)
