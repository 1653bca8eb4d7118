"""The moments at which a notification may be due."""

from webapp.automation.notifications.outbox import announce, announce_refusal
from webapp.automation.templates.signals import launch_refused
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, Status
from webapp.runs import signals
from webapp.runs.models import Run


def _announce_approval(run: Run) -> None:
    if run.status is Status.WAITING and not run.stop_reason:
        announce(run)


def _announce_prompt(run: Run, events: list[Event]) -> None:
    began_to_wait = any(each["type"] == EventType.STATUS for each in events)
    if began_to_wait and run.status is Status.WAITING:
        announce(run)


signals.run_accepted.connect(_announce_approval)
signals.events_stored.connect(_announce_prompt)
signals.run_ended.connect(announce)
signals.apply_refused.connect(announce)
launch_refused.connect(announce_refusal)
