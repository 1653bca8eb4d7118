"""Telling the times in a text that come from a run's own clock from dates that mean something."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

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
_EPOCH = re.compile(r"(?<![\w.])([12]\d{9})(?:\.\d+|\d{3}|\d{6}|\d{9})?(?!\w)")


def is_near(number: float, ran_at: Sequence[float]) -> bool:
    """Whether it is a Unix time within a day of one of these."""
    return any(each - _DAY_SECONDS < number < each + _DAY_SECONDS for each in ran_at)


def _is_a_set_time(clock: str, ran_at: Sequence[float]) -> bool:
    """A whole minute, such as 03:00:00, is a setting, unless the result came just then."""
    hours, minutes, seconds = clock.split(":")
    of_day = int(hours) * 3600 + int(minutes) * 60
    is_now = any((each - of_day) % _DAY_SECONDS < _JUST_THEN_SECONDS for each in ran_at)
    return seconds == "00" and not is_now


def without_clock_times(text: str, ran_at: Sequence[float]) -> str:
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
                return PLACEHOLDER if (year and int(year), number, int(day)) in near else found[0]
        return found[0] if _is_a_set_time(found[0], ran_at) else PLACEHOLDER

    def if_near_epoch(found: re.Match[str]) -> str:
        return PLACEHOLDER if is_near(int(found[1]), ran_at) else found[0]

    return _EPOCH.sub(if_near_epoch, _TIME.sub(if_near_day, text))
