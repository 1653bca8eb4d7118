"""A result without what differs on every run anyway: times, temporary names and gauges."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from webapp.history.passages import repeats_a_field

PLACEHOLDER = "<time>"

_DAY_SECONDS = 24 * 60 * 60
_JUST_THEN_SECONDS = 120
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_CLOCK = r"(?<![\w:.])\d{1,2}:[0-5]\d:[0-6]\d(?:[.,]\d+)?(?![\w]|:\w)"
_ZONE = r"(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,3}[SDE]T))?"
_DAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_MONTH = f"({'|'.join(_MONTHS)})"
_TIME = re.compile(
    rf"\b{_DAY}(\d{{4}})[-/](\d\d)[-/](\d\d)[T @_]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?{_ZONE}"
    rf"|\b{_DAY}{_MONTH} +(\d\d?) +\d\d:\d\d(?::\d\d(?: [AP]M)?{_ZONE}(?: (\d{{4}}))?)?"
    rf"|\b{_DAY}(\d\d?)[ /]{_MONTH}[ /](\d{{4}})[ :]\d\d:\d\d:\d\d(?: [AP]M)?{_ZONE}"
    r"|\b(20\d\d)(\d\d)(\d\d)T\d{6}(?:\d{6})?Z?\b"
    rf"|{_CLOCK}"
)
_YEAR_MONTH_DAY = ((1, 2, 3), (6, 4, 5), (9, 8, 7), (10, 11, 12))  # The groups of each form.
_TIME_OF_DAY = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?")
_EPOCH = re.compile(r"(?<![\w.])([12]\d{9})(?:\.\d+|\d{3}|\d{6}|\d{9})?(?!\w)")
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
    if isinstance(value, int | float) and _is_near(value, ran_at):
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
        pieces.append(_without_clock_times(piece, ran_at))
        start = end
    return "".join(pieces)


def _is_near(number: float, ran_at: Sequence[float]) -> bool:
    """Whether it is a Unix time within a day of one of these."""
    return any(each - _DAY_SECONDS < number < each + _DAY_SECONDS for each in ran_at)


def _is_a_set_time(text: str, ran_at: Sequence[float], step_minutes: int) -> bool:
    """A round time, such as 03:00:00, is a setting, unless the result came just then."""
    found = _TIME_OF_DAY.search(text)
    if not found or float(found[3] or 0) or int(found[2]) % step_minutes:
        return False
    of_day = int(found[1]) * 3600 + int(found[2]) * 60
    clocks = [each + zone for each in ran_at for zone in (0, time.localtime(each).tm_gmtoff)]
    return all((each - of_day) % _DAY_SECONDS >= _JUST_THEN_SECONDS for each in clocks)


def _without_clock_times(text: str, ran_at: Sequence[float]) -> str:
    # The day before and the day after allow for any time zone.
    days = [
        datetime.fromtimestamp(each + shift * _DAY_SECONDS, UTC)
        for each in ran_at
        for shift in (-1, 0, 1)
    ]
    near = {(year, day.month, day.day) for day in days for year in (day.year, None)}

    def if_near_day(found: re.Match[str]) -> str:
        for year, month, day in (found.group(*groups) for groups in _YEAR_MONTH_DAY):
            if day:
                number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
                is_near = (year and int(year), number, int(day)) in near
                is_noise = is_near and not _is_a_set_time(found[0], ran_at, step_minutes=15)
                return PLACEHOLDER if is_noise else found[0]
        return found[0] if _is_a_set_time(found[0], ran_at, step_minutes=1) else PLACEHOLDER

    def if_near_epoch(found: re.Match[str]) -> str:
        return PLACEHOLDER if _is_near(int(found[1]), ran_at) else found[0]

    return _EPOCH.sub(if_near_epoch, _TIME.sub(if_near_day, text))
