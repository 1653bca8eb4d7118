"""How large a value is, to choose where work on it is done and how much of it is kept."""

import math
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

SMALL, LARGE = 20_000, 200_000
"""Work on less than the first takes a few milliseconds, and on the second a tenth of a second."""

_PER_VALUE = 10


def size_of(value: Any, up_to: float = math.inf) -> int:
    """About its characters as JSON. It stops counting soon after `up_to`."""
    size, pending = 0, [value]
    while pending and size < up_to:
        each = pending.pop()
        if isinstance(each, str | bytes):
            size += len(each)
        elif isinstance(each, dict | list | tuple | set):
            size += _PER_VALUE * len(each)
            if size < up_to:
                pending += [*each, *each.values()] if isinstance(each, dict) else each
        elif isinstance(each, BaseModel) or (is_dataclass(each) and not isinstance(each, type)):
            pending += vars(each).values()
    return size
