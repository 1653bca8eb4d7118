from typing import Literal, TypedDict

After = Literal["task", "batch"]


class Halt(TypedDict):
    """What a person has last asked of a live run. It is passed on again and again."""

    number: int
    """A worker heeds only a higher one than the last."""
    action: Literal["pause", "cancel", "take_back", "resume"]
    after: After | None
    user: str
