"""Launching a run request, with or without a template."""

from dataclasses import replace

import sqlalchemy as sa

from webapp.automation.launching.pinning import PinnedFiles, pinned
from webapp.automation.launching.rules import InheritedInput, PlannedLaunch, plan_launch
from webapp.automation.templates.models import TemplateLaunch
from webapp.automation.templates.rights import require_launch
from webapp.automation.templates.schema import TemplateIn
from webapp.core.storage.database import db
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.enqueue import Origin, check_queue_room, enqueue, repeated_run
from webapp.runs.models import Run
from webapp.runs.plan import plan_run
from webapp.runs.request import RunRequest


def launch(request: RunRequest, origin: Origin, inherited: InheritedInput | None = None) -> Run:
    """Queue a run, or return the one that the same idempotency key started."""
    require_launch(request.template, origin.by)
    if earlier := repeated_run(request, origin):
        return earlier
    if not request.template:
        return enqueue(request, request, plan_run(request), origin)
    planned = plan_launch(request, origin.by, inherited, origin.name)
    if not planned.template.approval:
        return _enqueue_planned(request, planned, PinnedFiles(planned.commit), origin)
    check_queue_room()
    with pinned(planned.plan.job, planned.commit) as pins:
        return _enqueue_planned(request, planned, pins, origin)


def _enqueue_planned(
    asked: RunRequest, planned: PlannedLaunch, pins: PinnedFiles, origin: Origin
) -> Run:
    waits, template = planned.template.approval, _sealed(planned.template)

    def note(run: Run) -> None:
        row = {"run_id": run.id, "template": template, "folder_copy": pins.folder_copy}
        db.session.execute(sa.insert(TemplateLaunch), row)
        origin.on_stored(run)

    state = {"status": Status.WAITING, "reason": Reason.APPROVAL} if waits else {}
    noting = replace(origin, on_stored=note)
    return enqueue(asked, planned.whole, planned.plan, noting, commit=pins.commit, **state)


@grows_with_input
def _sealed(template: TemplateIn) -> bytes:
    return seal(template.as_given() | {"webhook": None})
