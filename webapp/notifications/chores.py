from webapp.background import Chore, EachInParallel
from webapp.notifications.outbox import announce
from webapp.notifications.sending import notifications_with_work, send_due
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, Status
from webapp.runs import signals
from webapp.runs.models import Run
from webapp.storage.database import now

# A thread for each notification, so that a receiver that hangs holds up only its own messages.
_senders = EachInParallel("sending of notification", send_due, threads=16)


def _announce_prompt(run: Run, events: list[Event]) -> None:
    began_to_wait = any(each["type"] == EventType.STATUS for each in events)
    if began_to_wait and run.status is Status.WAITING:
        announce(run)


def _send() -> None:
    _senders.start(notifications_with_work(now()))


signals.run_ended.connect(announce)
signals.events_stored.connect(_announce_prompt)

chores = [Chore("notifications", every=2.0, work=_send)]
