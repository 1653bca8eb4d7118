"""Storing the messages that are called for. Sending comes later, so it never delays a run."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from webapp.automation.notifications.audience import tells_of
from webapp.automation.notifications.message import Message, about_refusal, about_run
from webapp.automation.notifications.models import Notification, NotificationDelivery
from webapp.automation.notifications.schema import BAD_ENDS
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import seeing
from webapp.history.standing_drift import newly_drifted_hosts
from webapp.history.visits import changed_hosts
from webapp.rundir.vocabulary import Status
from webapp.runs.enqueue import Origin
from webapp.runs.models import Kind, Run

# Under a day, so that a daily schedule is told of each time.
_REMINDER = timedelta(hours=23)


def announce(run: Run) -> None:
    """Add a message to the open transaction for each notification that wants one now."""
    if run.rechecks and run.status.ended and not run.apply_refusal:
        return  # Its apply tells what has come of it.
    if run.kind is not Kind.PIPELINE:
        covering = _covering(run.template, run.environment)
        _announce(run, _for_its_pipeline(run) | covering, run.environment)
        return
    by_place = {place: _covering(run.template, place) for place in run.environments}
    for key, shown in {k: v for each in by_place.values() for k, v in each.items()}.items():
        told = [place for place, covering in by_place.items() if key in covering]
        with seeing(frozenset(told)):  # It tells only of the steps there.
            _announce(run, {key: shown}, told[-1] or None)


def _for_its_pipeline(run: Run) -> dict[int, dict[str, Any]]:
    """Who follows a pipeline hears from a step what the pipeline's own end would not tell."""
    pipeline = db.session.get(Run, run.parent) if run.parent else None
    covering = _covering(pipeline.template, run.environment) if pipeline else {}
    return {
        key: shown | {"on": [each for each in shown["on"] if each in (Status.WAITING, "drifted")]}
        for key, shown in covering.items()
    }


def _announce(run: Run, covering: dict[int, dict[str, Any]], environment: str | None) -> None:
    wanted = {occasion for shown in covering.values() for occasion in shown["on"]}
    changed = changed_hosts(run) if wanted & {run.status, "changed", "drifted"} else []
    drifted = newly_drifted_hosts(run) if run.status.ended and "drifted" in wanted else []
    findings = {"drifted": drifted, "changed": run.status.ended and changed}
    # Of several occasions, the most pressing one names the message.
    occasions = [name for name, hosts in findings.items() if hosts]
    occasions.insert(0 if run.status in BAD_ENDS else len(occasions), run.status)
    if run.dropped_at:
        # A dry run's own end was told of before its apply was refused.
        occasions = ["dropped"] if run.apply_refusal else [*occasions, "dropped"]
    for key, shown in covering.items():
        if met := [each for each in occasions if each in shown["on"]]:
            news = drifted if "drifted" in met else []
            message = about_run(run, met, changed, news, shown["include_output"])
            _store(key, message, run.id, environment)


def announce_refusal(template: str, origin: Origin, cause: str, environment: str) -> None:
    for key, shown in _covering(template, environment).items():
        if "refused" in shown["on"] and not _was_told(key, template, origin, cause):
            _store(key, about_refusal(template, origin, cause), None, environment or None)


def _covering(template: str | None, environment: str | None) -> dict[int, dict[str, Any]]:
    saved = db.session.scalars(sa.select(Notification).execution_options(populate_existing=True))
    return {
        each.id: each.masked
        for each in saved.all()
        if not each.masked["templates"] or template in each.masked["templates"]
        if tells_of(each, environment)
    }


def _was_told(key: int, template: str, origin: Origin, cause: str) -> bool:
    """Whether the same refusal was sent lately, with no good launch since."""
    refusal, user = NotificationDelivery.message["refusal"], origin.by.name
    launched_since = sa.exists().where(
        Run.template == template, Run.user == user, Run.created_at > NotificationDelivery.created_at
    )
    told = sa.select(NotificationDelivery.id).where(
        NotificationDelivery.notification_id == key,
        NotificationDelivery.created_at > now() - _REMINDER,
        refusal["template"].as_string() == template,
        refusal["user"].as_string() == user,
        refusal["cause"].as_string() == cause,
        ~launched_since,
    )
    return db.session.scalar(told.limit(1)) is not None


def _store(key: int, message: Message, run_id: int | None, environment: str | None) -> None:
    db.session.add(
        NotificationDelivery(
            notification_id=key,
            run_id=run_id,
            environment=environment,
            message=message,
            next_attempt_at=now(),
        )
    )
