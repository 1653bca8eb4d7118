"""The ways to be answered about a run: at once, when it ends, or live."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from flask import Response, request
from pydantic import Field, model_validator

from webapp.problems import Invalid
from webapp.reading.fields import Schema
from webapp.rundir.vocabulary import Status
from webapp.runs.find import get_run
from webapp.runs.launch import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.show import RunOut, run_path, show_run
from webapp.stream.responses import EVENT_STREAM, TEXT, check_room, event_stream, log_stream
from webapp.stream.waiting import wait_for_end
from webapp.web.api import Answer, json_response
from webapp.web.bodies import uploaded_name
from webapp.web.permissions import current_actor

LAUNCH_ANSWERS: dict[int, Answer | tuple[Answer, ...]] = {
    200: (RunOut, EVENT_STREAM, TEXT),
    202: RunOut,
    424: RunOut,
}

_LONGEST_KEY = 255


class WaitQuery(Schema):
    wait: Annotated[float, Field(ge=0, le=7 * 24 * 60 * 60)] | None = Field(
        None, description="Seconds to wait for the end."
    )
    fail: bool = Field(False, description="Answer 424 unless it has succeeded by then.")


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


def reply_to_launch(start: Callable[[Origin], Run], query: LaunchQuery) -> Response:
    if query.follow or query.wait:
        check_room()  # First, because a refusal must make no run.
    run = start(_origin())
    if query.follow == "events":
        response = event_stream(run.id, after=0)
    elif query.follow == "log":
        response = log_stream(run.id, query.color, follow=True, with_verdict=True)
    else:
        response = reply_with_run(run, query, at_once=202)
    response.headers["Location"] = run_path(run.id)
    return response


def reply_with_run(run: Run, query: WaitQuery, at_once: int = 200) -> Response:
    status = at_once
    if query.wait is not None:
        if not run.status.ended:
            wait_for_end(run.id, query.wait)
            run = get_run(run.id)
        status = 200 if run.status.ended else 202
    if query.fail and run.status is not Status.SUCCESSFUL:
        status = 424
    return json_response(show_run(run), status)


def _origin() -> Origin:
    key = request.headers.get("Idempotency-Key")
    if key is not None and not 0 < len(key) <= _LONGEST_KEY:
        raise Invalid("Idempotency-Key", f"A key has 1 to {_LONGEST_KEY} characters.")
    actor = current_actor()
    trigger = Trigger.API if actor.token_id else Trigger.WEB
    return Origin(actor, trigger, key, uploaded_file=uploaded_name("playbook"))
