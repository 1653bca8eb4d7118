import time

from webapp.automation.schedules.firing import due_schedules, fire
from webapp.core.background import Chore, EachInParallel
from webapp.core.storage.database import db, now

# In parallel, because a launch that needs approval waits for its git server.
_firings = EachInParallel("firing of schedule", lambda each: fire(each, now()), threads=8)


def _fire_all() -> None:
    """Many schedules share a time such as midnight, so go on until none is left."""
    while due := due_schedules(now()):
        db.session.close()
        _firings.start_all(due)
        time.sleep(0.2)


chores = [Chore("schedules", every=5.0, work=_fire_all)]
