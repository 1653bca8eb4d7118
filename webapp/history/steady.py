"""A result without what differs on every run anyway: times, temporary names and gauges."""

import re
from typing import Any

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

_CLOCK = r"(?<![\w:.])\d{1,2}:[0-5]\d:[0-6]\d(?:[.,]\d+)?(?![\w]|:\w)"
_ZONE = r"(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,3}[SDE]T))?"
_DAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = re.compile(
    rf"\b{_DAY}\d{{4}}[-/]\d\d[-/]\d\d[T @_]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?{_ZONE}"
    rf"|\b{_DAY}{_MONTH} +\d\d? +\d\d:\d\d(?::\d\d(?: [AP]M)?{_ZONE}(?: \d{{4}})?)?"
    rf"|\b{_DAY}\d\d?[ /]{_MONTH}[ /]\d{{4}}[ :]\d\d:\d\d:\d\d(?: [AP]M)?{_ZONE}"
    r"|\b20\d{6}T\d{6}(?:\d{6})?Z?\b"
    rf"|{_CLOCK}"
)
_EPOCH = re.compile(r"(?<![\w.])([12]\d{9})(?:\.\d+|\d{3}|\d{6}|\d{9})?(?!\w)")
_NEAR_SECONDS = 24 * 60 * 60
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


def steady(value: Any, ran_at: float, in_facts: bool = False) -> Any:
    """`ran_at` tells a Unix time, which is near it, from any other large number."""
    if isinstance(value, dict):
        is_pause = value.keys() >= _PAUSE_FIELDS
        return {
            key: steady(
                _in_order(key, each) if in_facts else each,
                ran_at,
                in_facts or key == "ansible_facts",
            )
            for key, each in value.items()
            if key not in _NOISY_FIELDS
            and not repeats_a_field(key, value)
            and not (in_facts and _NOISY_FACTS.fullmatch(key))
            and not (is_pause and key in ("delta", "stdout"))
        }
    if isinstance(value, list):
        return [steady(each, ran_at, in_facts) for each in value]
    if isinstance(value, str):
        return _steady_text(value, ran_at)
    if isinstance(value, int | float) and ran_at - _NEAR_SECONDS < value < ran_at + _NEAR_SECONDS:
        return "<time>"
    return value


def _in_order(fact: str, value: Any) -> Any:
    is_unordered = isinstance(value, list) and _UNORDERED_FACTS.fullmatch(fact)
    return sorted(value, key=str) if is_unordered else value


def _steady_text(text: str, ran_at: float) -> str:
    def if_near(found: re.Match[str]) -> str:
        return "<time>" if abs(int(found[1]) - ran_at) < _NEAR_SECONDS else found[0]

    # In pieces of whole lines, since no other thread runs during one call of a pattern.
    pieces, start = [], 0
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        piece = _TEMPORARY.sub("<temporary>", text[start:end])
        pieces.append(_EPOCH.sub(if_near, _TIME.sub("<time>", piece)))
        start = end
    return "".join(pieces)
