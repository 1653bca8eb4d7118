from flask import Response

from webapp.automation.approval.applying import ApplyIn, apply_run
from webapp.automation.approval.decisions import DecisionIn, approve_run, reject_run
from webapp.automation.approval.surprises import SurpriseOut, page_of_surprises
from webapp.automation.launching.replies import LAUNCH_ANSWERS, LaunchQuery, reply_to_launch
from webapp.core.web.api_blueprint import Api, answers
from webapp.core.web.paging import AfterKey, Page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.find import get_run
from webapp.runs.show import RunOut, show_run

api = Api("approval")


@api.post("/runs/<int:run_id>/approve", section="templates")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def approve(run_id: int, body: DecisionIn) -> tuple[RunOut, int]:
    """Let a run that someone else launched, and that waits for approval, start."""
    return show_run(approve_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/reject", section="templates")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def reject(run_id: int, body: DecisionIn) -> tuple[RunOut, int]:
    """End a run that waits for approval."""
    return show_run(reject_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/apply", section="runs")
@requires(Permission.CONTROL_OWN_RUNS)
@answers(LAUNCH_ANSWERS)
def apply(run_id: int, query: LaunchQuery, body: ApplyIn) -> Response:
    """Run a successful dry run for real. If anything has changed since, it is refused."""
    return reply_to_launch(lambda origin: apply_run(get_run(run_id), body, origin), query)


@api.get("/runs/<int:run_id>/surprises", section="runs")
@requires(Permission.READ_RUNS)
def surprises(run_id: int, query: AfterKey) -> Page[SurpriseOut]:
    """List where an apply that has ended did something else than its dry run foresaw."""
    return page_of_surprises(get_run(run_id), query)
