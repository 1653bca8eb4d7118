"""What cancel, answer and rerun share."""

import time
from collections.abc import Callable

from webapp.core.problems import Forbidden
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.find import get_run, is_of_templates, templates_of
from webapp.runs.models import Run

_ENGINE_SECONDS = 3.0


def may_control(run: Run, by: Actor) -> bool:
    if not is_of_templates(run, by.templates):
        return False
    # A limited token keeps to its own runs, so that a leaked one cannot stop everybody's.
    is_in_reach = by.did(run.user, run.created_at) or not (
        by.is_limited or by.templates is not None
    )
    by, is_enough = by.as_launcher(*templates_of(run)), (run.template or run.parent) and is_in_reach
    permission = Permission.CONTROL_OWN_RUNS if is_enough else Permission.CONTROL_ANY_RUN
    return all(by.can(permission, each) for each in run.environments)


def require_control(run: Run, by: Actor) -> None:
    if not may_control(run, by):
        raise Forbidden(
            f"Run {run.id} is not of a template that you may launch there. "
            "A limited token controls only its own user's runs."
        )


def catch_up(run: Run, until: Callable[[Run], bool]) -> Run:
    """Give the engine a moment to make `until` true, and return the run as it then is."""
    deadline = time.monotonic() + _ENGINE_SECONDS
    while not until(run := get_run(run.id)) and time.monotonic() < deadline:
        db.session.commit()
        time.sleep(0.01)
    return run
