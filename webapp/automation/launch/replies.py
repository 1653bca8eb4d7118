"""The ways to be answered about a launch: at once, when the run ends, or live."""

from collections.abc import Callable
from typing import Literal, Self

from flask import Response, request
from pydantic import Field, model_validator

from webapp.automation.launch.review import overtaking
from webapp.core.problems import Invalid
from webapp.core.web.api_blueprint import Answer, json_response
from webapp.core.web.bodies import uploaded_name
from webapp.core.web.permissions import current_actor
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.reply import reply_with_run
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


def reply_to_launch(start: Callable[[Origin], Run], query: LaunchQuery) -> Response:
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
