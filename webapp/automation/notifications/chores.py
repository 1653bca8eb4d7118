from webapp.automation.notifications.sending import notifications_with_work, send_due
from webapp.core.background import Chore, EachInParallel
from webapp.core.storage.database import now

# A thread for each notification, so that a receiver that hangs holds up only its own messages.
_senders = EachInParallel("sending of notification", send_due, threads=16)


def _send() -> None:
    _senders.start(notifications_with_work(now()))


chores = [Chore("notifications", every=2.0, work=_send)]
