"""The part of a result that a person reads first."""

import json
from collections.abc import Sequence
from typing import Any

from webapp.common.causes import conditions
from webapp.common.escapes import without_colours
from webapp.history.evidence import PASSED
from webapp.runs.results import ResultOut

_TELLING = (
    *("msg", "message", "stdout", "stderr", "module_stderr"),
    *("reason", "censored", "skip_reason"),
)
_ERRORS_FIRST = sorted(_TELLING, key=lambda name: name == "stdout")
_MOST_TEXTS = 12


def summary_of(result: dict[str, Any]) -> str:
    """The module's message and output, with those of a loop's failed items."""
    return "\n".join(_texts(result, _TELLING))


def excerpt_of(found: ResultOut, longest: int = 3000) -> str:
    """Errors come first, and each text is cut by itself, so a long stdout hides nothing."""
    texts = _texts(found.result, _ERRORS_FIRST)
    if found.status not in PASSED:
        texts = [*conditions(found.result), *texts]
    kept = [_both_ends(each, longest // 2) for each in texts[:_MOST_TEXTS]]
    return "\n".join([*kept, "[…]"] if texts[_MOST_TEXTS:] else kept)


def _texts(result: dict[str, Any], fields: Sequence[str]) -> list[str]:
    items = result.get("results")
    listed = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    parts = [result, *(each for each in listed if each.get("failed") or each.get("unreachable"))]
    values = (part[name] for part in parts for name in fields if part.get(name))
    return [
        without_colours(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False))
        for each in values
    ]


def _both_ends(text: str, each_end: int) -> str:
    return text if len(text) <= 2 * each_end else f"{text[:each_end]}\n[…]\n{text[-each_end:]}"
