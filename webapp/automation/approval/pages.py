from flask import Blueprint
from flask.typing import ResponseReturnValue

from webapp.automation.approval.applying import ApplyIn, apply_run
from webapp.automation.approval.decisions import DecisionIn, approve_run, reject_run
from webapp.core.web.bodies import read_body
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.enqueue import Origin
from webapp.runs.models import Trigger
from webapp.runs.page_action import act_on_run

pages = Blueprint("approval", __name__)


@pages.post("/runs/<int:run_id>/approve")
@requires(Permission.APPROVE_RUNS)
def approve(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: approve_run(run, read_body(DecisionIn), current_actor()))


@pages.post("/runs/<int:run_id>/reject")
@requires(Permission.APPROVE_RUNS)
def reject(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: reject_run(run, read_body(DecisionIn), current_actor()))


@pages.post("/runs/<int:run_id>/apply")
@requires(Permission.CONTROL_OWN_RUNS)
def apply(run_id: int) -> ResponseReturnValue:
    origin = Origin(current_actor(), Trigger.WEB)
    return act_on_run(run_id, lambda run: apply_run(run, read_body(ApplyIn), origin))
