"""A result without what differs on every run anyway: times, temporary names and gauges."""

import re
from typing import Any

from webapp.history.clock_times import PLACEHOLDER, is_near, without_clock_times
from webapp.history.passages import repeats_a_field

_NOISY_FIELDS = frozenset(
    {
        *("invocation", "exception", "warnings", "deprecations"),
        *("atime", "ctime", "mtime", "birthtime", "inode", "elapsed"),
        *("ansible_job_id", "results_file"),
    }
)
_NOISY_FACTS = re.compile(
    r"(ansible_)?(date_time|uptime_seconds|loadavg|memfree_mb|swapfree_mb|memory_mb|env"
    r"|(size|block|inode)_(available|used))"
)
# Ansible makes these lists from sets, so their order differs from process to process.
_UNORDERED_FACTS = re.compile(r"(ansible_)?(interfaces|virtualization_tech_(guest|host))")
_PAUSE_FIELDS = {"start", "stop", "delta"}

_TEMPORARY = re.compile(
    r"ansible-(?:tmp|local|moduletmp)-[\w.-]+"
    r"|ansible_[\w.]{1,100}_payload_\w+"
    r"|(?<=/)(?:\.?ansible[._](?:tmp)?|\.?tmp|playdeck-run-)[a-z0-9_]{8}"
    r"|(?<=/)tmp\.[A-Za-z0-9]{6,}"
    r"|(?<=\.ansible_async/)j?[\d.]+"
    r"|(?<=/runs/)\d+(?=/(?:project|inventory|artifacts|env)\b)"
    r"|(?<=\.)\d+(?=\.\d{4}-\d\d-\d\d@)"  # The process id in a backup's name.
)
_PIECE_CHARACTERS = 50_000


def steady(value: Any, *ran_at: float, in_facts: bool = False) -> Any:
    """Only a time near one in `ran_at` is left out. Give both sides of a comparison the same."""
    if isinstance(value, dict):
        is_pause = value.keys() >= _PAUSE_FIELDS
        return {
            key: steady(
                _in_order(key, each) if in_facts else each,
                *ran_at,
                in_facts=in_facts or key == "ansible_facts",
            )
            for key, each in value.items()
            if key not in _NOISY_FIELDS
            and not repeats_a_field(key, value)
            and not (in_facts and _NOISY_FACTS.fullmatch(key))
            and not (is_pause and key in ("delta", "stdout"))
        }
    if isinstance(value, list):
        return [steady(each, *ran_at, in_facts=in_facts) for each in value]
    if isinstance(value, str):
        return _steady_text(value, ran_at)
    if isinstance(value, int | float) and is_near(value, ran_at):
        return PLACEHOLDER
    return value


def _in_order(fact: str, value: Any) -> Any:
    is_unordered = isinstance(value, list) and _UNORDERED_FACTS.fullmatch(fact)
    return sorted(value, key=str) if is_unordered else value


def _steady_text(text: str, ran_at: tuple[float, ...]) -> str:
    # In pieces of whole lines, since no other thread runs during one call of a pattern.
    pieces, start = [], 0
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        piece = _TEMPORARY.sub("<temporary>", text[start:end])
        pieces.append(without_clock_times(piece, ran_at))
        start = end
    return "".join(pieces)
