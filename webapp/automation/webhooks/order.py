"""Among pushes, the order of the commits decides, and not that of the deliveries."""

from dataclasses import replace

import sqlalchemy as sa

from webapp.automation.launch.commits import commits_after, is_newer
from webapp.automation.webhooks.models import WebhookDelivery
from webapp.automation.webhooks.push import Push
from webapp.core.storage.database import db
from webapp.resources.projects.sync import resolve_commit
from webapp.rundir.job import Source
from webapp.rundir.vocabulary import UNENDED
from webapp.runs.models import Run, Trigger

_RUNS_LOOKED_AT = 200


def last_started(template_id: int) -> int | None:
    """The run of the webhook's latest delivery that made one."""
    theirs = sa.select(sa.func.max(WebhookDelivery.run_id)).filter_by(template_id=template_id)
    return db.session.scalar(theirs.where(WebhookDelivery.fingerprint.is_not(None)))


def later_launch(
    template: str, inventory: str | None, push: Push, source: Source, environment: str
) -> int | None:
    """A run that has a later commit of the pushed branch. After a tag, that of a later push."""
    pushed = sa.select(WebhookDelivery.commit).where(WebhookDelivery.run_id == Run.id)
    # A pipeline of several projects names no commit itself.
    commit = sa.func.coalesce(
        Run.commit, pushed.where(WebhookDelivery.fingerprint.is_not(None)).scalar_subquery()
    )
    is_push = Run.trigger == Trigger.WEBHOOK
    launches = (
        sa.select(Run.id, commit)
        .where(
            Run.template == template,
            ~Run.is_check | Run.apply_pending | Run.continued_in.is_not(None) | is_push,
        )
        .where(Run.chosen_inventory.is_(None) | (Run.chosen_inventory == inventory))
        .where(is_push if push.is_tag else commit.is_not(None) | Run.status.in_(UNENDED))
    )
    found = db.session.execute(launches.order_by(Run.id.desc()).limit(_RUNS_LOOKED_AT)).all()
    if not (others := {each: run_id for run_id, each in found if each != push.commit}):
        return None
    head = resolve_commit(replace(source, ref=push.ref), environment)
    if push.is_tag:
        latest = found[0][1]
        return others[latest] if latest and is_newer(source.name, latest, push.commit) else None
    later = commits_after(source.name, push.commit, head)
    # A run that has yet to fetch will take the branch's newest.
    return next((others[each] for each in (*later, None) if later and each in others), None)


def later_delivery(template_id: int, push: Push) -> int | None:
    """For a repository that the server does not fetch: the run of a push that built on this one."""
    theirs = sa.select(WebhookDelivery).filter_by(template_id=template_id, ref=push.ref)
    newest_first = theirs.order_by(WebhookDelivery.id.desc()).limit(_RUNS_LOOKED_AT)
    made = [each for each in db.session.scalars(newest_first) if each.run_id]
    started = [each for each in made if each.fingerprint]
    if started and started[0].commit == push.before:
        return None  # It follows the latest, even if it takes the branch back.
    return next((each.run_id for each in made if each.before == push.commit), None)
