"""What a button on a run's page does around its action."""

from collections.abc import Callable

from flask import flash, redirect, url_for
from flask.typing import ResponseReturnValue

from webapp.core.problems import Conflict, Invalid, TooBusy
from webapp.runs.find import get_run
from webapp.runs.models import Run


def act_on_run(run_id: int, action: Callable[[Run], Run]) -> ResponseReturnValue:
    """Go to the run that the action gives, or back to this one with the refusal."""
    try:
        run_id = action(get_run(run_id)).id
    except (Conflict, Invalid, TooBusy) as problem:
        flash(problem.detail, "error")
    return redirect(url_for("runs.show", run_id=run_id), 303)
