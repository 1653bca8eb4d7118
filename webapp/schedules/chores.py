from webapp.background import Chore, EachInParallel
from webapp.schedules.firing import due_schedules, fire
from webapp.storage.database import now

# In parallel, because a launch that needs approval waits for its git server.
_firings = EachInParallel("firing of schedule", lambda each: fire(each, now()), threads=8)

chores = [Chore("schedules", every=2.0, work=lambda: _firings.start(due_schedules(now())))]
