"""What cancel, answer and rerun share."""

import time
from collections.abc import Callable

from webapp.core.problems import Forbidden
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.find import get_run, is_of_templates
from webapp.runs.models import Run

_ENGINE_SECONDS = 3.0


def may_control(run: Run, by: Actor) -> bool:
    if not is_of_templates(run, by.templates):
        return False
    is_own = by.did(run.user, run.created_at) and run.template is not None
    permission = Permission.CONTROL_OWN_RUNS if is_own else Permission.CONTROL_ANY_RUN
    return all(by.can(permission, each) for each in run.environments)


def require_control(run: Run, by: Actor) -> None:
    if not may_control(run, by):
        raise Forbidden(f"Run {run.id} is not one of your own template runs.")


def catch_up(run: Run, until: Callable[[Run], bool]) -> Run:
    """Give the engine a moment to make `until` true, and return the run as it then is."""
    deadline = time.monotonic() + _ENGINE_SECONDS
    while not until(run := get_run(run.id)) and time.monotonic() < deadline:
        db.session.commit()
        time.sleep(0.01)
    return run
