import json

from flask import Response

from webapp.automation.launching.launch import launch
from webapp.automation.launching.preview import job_to_preview, preview_request, progress_of_preview
from webapp.automation.launching.replies import LAUNCH_ANSWERS, LaunchQuery, reply_to_launch
from webapp.automation.launching.rerun import RerunIn, rerun
from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.find import get_run
from webapp.runs.request import RunRequest

_JSON_LINES = "application/jsonl"

api = Api("launching")


class PreviewOut(Out):
    hosts: list[str]
    tasks: list[str]
    tags: list[str]


@api.post("/runs", section="runs")
@requires(Permission.LAUNCH_TEMPLATES)
@answers(LAUNCH_ANSWERS)
def start(query: LaunchQuery, body: RunRequest) -> Response:
    """Start a run.

    With the same `Idempotency-Key` header, a repeated request gets the first run back.
    """
    return reply_to_launch(lambda origin: launch(body, origin), query)


@api.post("/runs/preview", section="runs")
@requires(Permission.LAUNCH_TEMPLATES)
def preview(body: RunRequest) -> PreviewOut:
    """List the hosts, tasks and tags of a run request, without running it."""
    found = preview_request(body, current_actor())
    return PreviewOut(hosts=list(found.hosts), tasks=found.tasks, tags=found.tags)


@api.post("/runs/preview/progress", section="runs")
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


@api.post("/runs/<int:run_id>/rerun", section="runs")
@requires(Permission.CONTROL_OWN_RUNS)
@answers(LAUNCH_ANSWERS)
def run_again(run_id: int, query: LaunchQuery, body: RerunIn) -> Response:
    """Start a new run of the same request."""
    return reply_to_launch(lambda origin: rerun(get_run(run_id), body, origin), query)
