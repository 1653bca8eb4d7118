"""The part of a result that a person reads first."""

import json
from typing import Any

from webapp.common.escapes import without_colours

_TELLING = ("msg", "stdout", "stderr", "module_stderr", "reason", "censored", "skip_reason")


def summary_of(result: dict[str, Any]) -> str:
    """The module's message and output, with those of a loop's failed items."""
    items = result.get("results")
    listed = items if isinstance(items, list) else []
    parts = [result, *(each for each in listed if isinstance(each, dict) and each.get("failed"))]
    values = (part[name] for part in parts for name in _TELLING if part.get(name))
    texts = (
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values
    )
    return without_colours("\n".join(texts))
