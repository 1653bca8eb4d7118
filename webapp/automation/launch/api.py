import json

from flask import Response

from webapp.automation.launch.apply import ApplyIn, apply_run
from webapp.automation.launch.approve import DecisionIn, approve_run, reject_run
from webapp.automation.launch.create import launch
from webapp.automation.launch.pipeline_view import WholeStepOut, show_steps
from webapp.automation.launch.preview import job_to_preview, preview_request, progress_of_preview
from webapp.automation.launch.replies import LAUNCH_ANSWERS, LaunchQuery, reply_to_launch
from webapp.automation.launch.rerun import RerunIn, rerun
from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.paging import AfterKey, Page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.history.surprises import SurpriseOut, page_of_surprises
from webapp.runs.find import get_run
from webapp.runs.request import RunRequest
from webapp.runs.show import RunOut, show_run

_JSON_LINES = "application/jsonl"

api = Api("launch", section="runs")


class TaggedOut(Out):
    name: str
    tags: list[str]


class PlayOut(TaggedOut):
    hosts: str
    tasks: list[TaggedOut]


class PreviewOut(Out):
    plays: list[PlayOut]
    hosts: list[str]
    tasks: list[str]
    tags: list[str]


@api.post("/runs")
@requires(Permission.LAUNCH_TEMPLATES)
@answers(LAUNCH_ANSWERS)
def start(query: LaunchQuery, body: RunRequest) -> Response:
    """Start a run.

    With the same `Idempotency-Key` header, a repeated request gets the first run back.
    """
    return reply_to_launch(lambda origin: launch(body, origin), query)


@api.post("/runs/preview")
@requires(Permission.LAUNCH_TEMPLATES)
def preview(body: RunRequest) -> PreviewOut:
    """List the hosts, tasks and tags of a run request, without running it."""
    found = preview_request(body, current_actor())
    return PreviewOut.model_validate(vars(found) | {"hosts": list(found.hosts)})


@api.post("/runs/preview/progress")
@requires(Permission.LAUNCH_TEMPLATES)
@answers({200: _JSON_LINES})
def preview_with_progress(body: RunRequest) -> Response:
    """The same as lines of JSON, with the `text` of what is installed first.

    The last line is the preview, or has the `status` and `detail` of a refusal.
    """
    lines = progress_of_preview(this_app(), job_to_preview(body, current_actor()))
    headers = {"X-Accel-Buffering": "no"}
    return Response(
        (f"{json.dumps(each)}\n" for each in lines), headers=headers, mimetype=_JSON_LINES
    )


@api.post("/runs/<int:run_id>/rerun")
@requires(Permission.CONTROL_OWN_RUNS)
@answers(LAUNCH_ANSWERS)
def run_again(run_id: int, query: LaunchQuery, body: RerunIn) -> Response:
    """Start a new run of the same request."""
    return reply_to_launch(lambda origin: rerun(get_run(run_id), body, origin), query)


@api.post("/runs/<int:run_id>/approve")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def approve(run_id: int, body: DecisionIn) -> tuple[RunOut, int]:
    """Let a run that someone else launched, and that waits for approval, start."""
    return show_run(approve_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/reject")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def reject(run_id: int, body: DecisionIn) -> tuple[RunOut, int]:
    """End a run that waits for approval."""
    return show_run(reject_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/apply")
@requires(Permission.CONTROL_OWN_RUNS)
@answers(LAUNCH_ANSWERS)
def apply(run_id: int, query: LaunchQuery, body: ApplyIn) -> Response:
    """Run a successful dry run for real. If anything has changed since, it is refused."""
    return reply_to_launch(lambda origin: apply_run(get_run(run_id), body, origin), query)


@api.get("/runs/<int:run_id>/surprises")
@requires(Permission.READ_RUNS)
def surprises(run_id: int, query: AfterKey) -> Page[SurpriseOut]:
    """List where an apply, or the second look that stopped it, differs from its dry run."""
    return page_of_surprises(get_run(run_id), query)


@api.get("/runs/<int:run_id>/steps")
@requires(Permission.READ_RUNS)
def steps(run_id: int) -> Page[WholeStepOut]:
    """List a pipeline's steps that you may see, with their times, causes and outputs."""
    return Page(items=show_steps(get_run(run_id)), next=None)
