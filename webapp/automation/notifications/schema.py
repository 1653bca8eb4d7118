"""What a notification holds, and which of it is secret."""

from typing import Annotated, Any, Literal

from pydantic import Field

from webapp.core.named.schema import ThingIn
from webapp.core.reading.fields import UP_TO_10_000, Line, LongLine, Pasted, Typed
from webapp.core.reading.secrets import Change

Occasion = Literal[
    "successful",
    "failed",
    "error",
    "timeout",
    "canceled",
    "waiting",
    "changed",
    "drifted",
    "refused",
    "dropped",
]
OCCASIONS: dict[Occasion, str] = {
    "successful": "A run succeeds",
    "failed": "A run fails",
    "error": "A run ends with an error",
    "timeout": "A run times out",
    "canceled": "A run is canceled",
    "waiting": "A run waits for approval or an answer",
    "changed": "A run changes a host, or a dry run would",
    "drifted": "A dry run finds new drift",
    "refused": "A schedule or a webhook cannot launch",
    "dropped": "A request ends without running",
}
BAD_ENDS: list[Occasion] = ["failed", "error", "timeout"]
BY_DEFAULT: list[Occasion] = [*BAD_ENDS, "dropped"]


class NotificationIn(ThingIn):
    read_only = ("service",)

    url: Annotated[LongLine, Field(max_length=4000), Pasted, Typed.SECRET] = Field(
        description="An http or https URL for a signed JSON webhook, or an Apprise URL."
    )
    secret: Annotated[Line, Typed.SECRET] | None = Field(
        None, description="Signs the webhook. By default the URL does."
    )
    on: Annotated[list[Occasion], Field(min_length=1, max_length=100)] = Field(
        BY_DEFAULT, description="Statuses, and `changed`, `drifted`, `refused` or `dropped`."
    )
    templates: Annotated[list[Line], UP_TO_10_000] = Field(
        [], description="Only runs of these. By default, every run."
    )
    environment: Line | None = Field(
        None, description="Only runs in this one. By default, all that whoever saves this may see."
    )
    include_output: bool = Field(
        True, description="Send the run's `outputs`, and its `message`, which quotes a failed task."
    )


def map_notification(body: dict[str, Any], change: Change) -> dict[str, Any]:
    """The mapper for the secrets of a notification."""
    return body | {name: change((name,), body[name]) for name in ("url", "secret") if name in body}
