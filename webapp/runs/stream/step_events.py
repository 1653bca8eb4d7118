"""A pipeline's events, as one viewer may have them."""

import json

from webapp.rundir.events import Event, encode
from webapp.rundir.vocabulary import EventType, Reason
from webapp.runs.steps import outputs_of_steps, steps_of, why_failed


def in_sight(pipeline_id: int, lines: list[bytes]) -> list[bytes]:
    """An event of a hidden step becomes an empty one, which keeps the numbering whole."""
    seen = {None, *(step.name for step in steps_of(pipeline_id))}

    def shown(line: bytes) -> bytes:
        event: Event = json.loads(line)
        if event.get("step") not in seen:
            return encode(event["seq"], {"type": EventType.OUTPUT, "time": event["time"]})
        if event["type"] != EventType.END:
            return line
        if event["reason"] == Reason.STEP_FAILED:
            event["message"] = why_failed(pipeline_id)
        return encode(event["seq"], event | {"outputs": outputs_of_steps(pipeline_id)})

    return list(map(shown, lines))
