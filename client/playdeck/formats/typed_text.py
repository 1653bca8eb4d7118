"""Survey answers typed as text, in a form or on a command line."""

import json
import math
from contextlib import suppress
from typing import Any

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def from_text(text: str, kind: str, choices: list[Any]) -> Any:
    """The value that `text` stands for. What fits no value stays text, for the survey to refuse."""
    if kind == "boolean":
        return _BOOLEANS.get(text.strip().lower(), text)
    if kind == "data":
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    if kind == "choice":
        return next((each for each in choices if str(each) == text), text)
    if kind == "choices":
        parts = [text] if text in map(str, choices) else text.split(",")
        return [from_text(part, "choice", choices) for part in parts if part]
    if kind in ("integer", "number"):
        with suppress(ValueError):
            return int(text)
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return number
    return text
