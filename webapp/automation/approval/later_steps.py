"""What the approver of a step must know of the steps that are still to come, such as a rollback."""

import sqlalchemy as sa

from webapp.automation.launching.pipeline_plan import PipelinePlan
from webapp.automation.templates.models import Template
from webapp.core.problems import Forbidden
from webapp.core.storage.database import db
from webapp.core.web.permissions import Permission
from webapp.runs.models import Run, Step, StepStatus


def why_none_could_follow(run: Run) -> str | None:
    """Later steps are launched with the launcher's rights, which may have gone meanwhile."""
    if not run.parent:
        return None
    here = _pending(run).where(Step.environment.is_not_distinct_from(run.environment))
    if db.session.scalar(here.limit(1)) is None:
        return None
    try:
        launcher = PipelinePlan.of(run.parent).launcher.as_now()
        launcher.require(Permission.LAUNCH_TEMPLATES, run.environment)
    except Forbidden:
        return (
            f"{run.user}, who launched the pipeline, may no longer launch here. So no later step "
            f"could start, not even a rollback. Reject run {run.id}, and launch the pipeline again."
        )
    return None


def changed_later_steps(run: Run) -> list[str]:
    """Those whose templates were saved after the launch, and may no longer fit its commit."""
    if not run.parent:
        return []
    launched_at = db.session.get_one(Run, run.parent).created_at
    theirs = _pending(run).join(Template, Template.name == Step.template)
    return list(db.session.scalars(theirs.where(Template.updated_at > launched_at)))


def _pending(run: Run) -> sa.Select[str]:
    pending = sa.select(Step.name).filter_by(pipeline_id=run.parent, status=StepStatus.PENDING)
    return pending.order_by(Step.position)
