"""Whether an admin or an approver has seen what a template's launch would run.

A dry run is code too: a task with `check_mode: false` acts for real.
"""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from webapp.automation.launch.plan import Launch
from webapp.automation.templates.models import TemplateLaunch
from webapp.core.named.models import KINDS
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.named.uses import in_words, with_all_they_use
from webapp.core.problems import Invalid
from webapp.core.storage.database import db
from webapp.resources.projects.sync import resolve_commit
from webapp.runs.models import Run

OTHER_REF = "it does not run the template's own ref"
OLDER_TEMPLATE = "its template has been changed since the pipeline's launch"


def has_own_ref(planned: Launch, may_fetch: bool) -> bool:
    """A commit that a push or an earlier run has fixed counts if the ref has ever been there."""
    source, template = planned.plan.job.project, planned.template
    if not (source and source.git_url and template):
        return True
    own = template.request.ref or source.own_ref
    if planned.asked.ref not in (None, own):
        return False
    if source.ref == own or not may_fetch:
        return source.ref == own
    try:
        resolve_commit(replace(source, line_of=own or "HEAD"), planned.environment)
    except Invalid:
        return False
    return True


def why_unvetted(template: str, environment: str, used: Iterable[str]) -> str | None:
    """`used` has the paths of what this launch uses beside the template."""
    saves = {}
    for path in sorted({f"templates/{template}", *with_all_they_use(used)}):
        plural, _, name = path.partition("/")
        things = KINDS[plural].__table__.c
        about = sa.select(things.updated_at, things.saved_by_admin).where(things.name == name)
        if plural != ENVIRONMENTS and (row := db.session.execute(about).first()):
            saves[path] = row
    if not (unseen := [path for path, each in saves.items() if not each.saved_by_admin]):
        return None
    inventories = [each.partition("/")[2] for each in saves if each.startswith("inventories/")]
    approved = (
        sa.select(Run.id)
        .join(TemplateLaunch, TemplateLaunch.run_id == sa.func.coalesce(Run.applies, Run.id))
        .where(Run.template == template, Run.environment == environment, TemplateLaunch.is_own_ref)
        .where(Run.chosen_inventory.is_(None) | Run.chosen_inventory.in_(inventories))
        .where(Run.created_at > max(each.updated_at for each in saves.values()))
        .where(sa.func.json_extract(Run.decisions, "$[0].decision") == "approved")
    )
    if db.session.scalar(approved.order_by(Run.id.desc()).limit(1)):
        return None
    named = ", ".join(map(in_words, unseen))
    return f"no run of it has been approved since an editor saved {named}"
