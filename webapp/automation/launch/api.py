import json
from collections.abc import Callable
from typing import Literal, Self

from flask import Response, request
from pydantic import Field, model_validator

from webapp.automation.launch.apply import ApplyIn, apply_run
from webapp.automation.launch.approval_panel import overtaking
from webapp.automation.launch.approve import DecisionIn, approve_run, reject_run
from webapp.automation.launch.create import launch
from webapp.automation.launch.pipeline_view import WholeStepOut, show_steps
from webapp.automation.launch.preview import job_to_preview, preview_request, progress_of_preview
from webapp.automation.launch.rerun import RerunIn, rerun
from webapp.core.problems import Invalid
from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import Answer, Api, Out, answers, json_response
from webapp.core.web.bodies import uploaded_name
from webapp.core.web.paging import AfterKey, Page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.history.surprises import SurpriseOut, page_of_surprises
from webapp.runs.enqueue import Origin
from webapp.runs.find import get_run
from webapp.runs.models import Run, Trigger
from webapp.runs.reply import reply_with_run
from webapp.runs.request import RunRequest
from webapp.runs.show import RunOut, run_path, show_run
from webapp.runs.stream.responses import EVENT_STREAM, TEXT, check_room, event_stream, log_stream
from webapp.runs.stream.waiting import WaitQuery

LAUNCH_ANSWERS: dict[int, Answer | tuple[Answer, ...]] = {
    200: (RunOut, EVENT_STREAM, TEXT),
    202: RunOut,
    424: RunOut,
}

_LONGEST_KEY = 255


class LaunchQuery(WaitQuery):
    follow: Literal["events", "log"] | None = Field(None, description="Answer with a live stream.")
    color: bool = Field(False, description="With `follow=log`, keep the colours.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.follow and self.fail:
            raise Invalid("fail", "A stream answers 200 before the outcome is known. Use `wait`.")
        if self.follow and self.wait is not None:
            raise Invalid("wait", "Give `wait` or `follow`, not both.")
        if self.fail and self.wait is None:
            raise Invalid("fail", "A new run has not succeeded yet. Add `wait=SECONDS`.")
        return self


def _reply_to_launch(start: Callable[[Origin], Run], query: LaunchQuery) -> Response:
    if query.follow or query.wait:
        check_room()  # First, because a refusal must make no run.
    run = start(_origin())
    if query.follow == "events":
        response = event_stream(run.id, after=0, to_the_last=True)
    elif query.follow == "log":
        response = log_stream(run.id, query.color, follow=True, to_the_last=True)
    elif query.wait is None:
        response = json_response(
            show_run(run).model_copy(update={"warnings": overtaking(run)}), 202
        )
    else:
        response = reply_with_run(run, query, to_the_last=True)
    response.headers.setdefault("Location", run_path(run.id))
    return response


def _origin() -> Origin:
    key = request.headers.get("Idempotency-Key")
    if key is not None and not 0 < len(key) <= _LONGEST_KEY:
        raise Invalid("Idempotency-Key", f"A key has 1 to {_LONGEST_KEY} characters.")
    actor = current_actor()
    trigger = Trigger.API if actor.token_id else Trigger.WEB
    return Origin(actor, trigger, key, uploaded_file=uploaded_name("playbook"))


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
    return _reply_to_launch(lambda origin: launch(body, origin), query)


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
    return _reply_to_launch(lambda origin: rerun(get_run(run_id), body, origin), query)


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
    return _reply_to_launch(lambda origin: apply_run(get_run(run_id), body, origin), query)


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
