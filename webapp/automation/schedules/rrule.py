"""The times of an iCalendar rule."""

import re
from collections.abc import Iterator
from datetime import MAXYEAR, UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from dateutil.rrule import rruleset, rrulestr

from webapp.automation.schedules.cron import check_timezone
from webapp.core.problems import suggestion

_EXAMPLE = "DTSTART:20270104T030000 RRULE:FREQ=WEEKLY;INTERVAL=2"
_MOMENT = r"(\d{8})(?:T(\d{6}))?(Z)?"
_START = re.compile(rf"(?i)DTSTART(?:;TZID=([^:;]+))?(?:;VALUE=DATE(?:-TIME)?)?:{_MOMENT}")
_RULE = re.compile(r"(RRULE|EXRULE):((?:[A-Z]+=[\w,+-]+;?)+)")
_PARTS = (
    *("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYSETPOS", "BYMINUTE", "BYHOUR", "BYDAY"),
    *("BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYMONTH"),
)
_MINUTES = {"MINUTELY": 1, "HOURLY": 60, "DAILY": 24 * 60, "WEEKLY": 7 * 24 * 60}
_MONTHS = {"MONTHLY": 1, "YEARLY": 12}
_MOST_COUNTED, _MOST_TRIED = 1000, 100_000
_CALENDAR_REPEATS = 28


class _Rule(NamedTuple):
    excludes: bool
    parts: dict[str, str]


class Recurrence:
    """Raises ValueError, with the cause, for text that is not such a rule."""

    def __init__(self, text: str, timezone: str) -> None:
        first, *lines = text.split() or [""]
        if not ((start := _START.fullmatch(first)) and lines):
            raise ValueError(f"Give a start and then a rule, such as `{_EXAMPLE}`.")
        self.timezone = "UTC" if start[4] else check_timezone(start[1] or timezone)
        self._zone = ZoneInfo(self.timezone)
        self._start = _read_moment(start[2], start[3] or "000000")
        if not 2000 <= self._start.year <= datetime.now(UTC).year + 20:
            raise ValueError("DTSTART must be in 2000 or later, and within the next 20 years.")
        self._rules = [_read_rule(line.upper()) for line in lines]
        if all(each.excludes for each in self._rules) or len(lines) > 20:
            raise ValueError("Give at least one RRULE, and at most 20 rules in all.")

    def times_after(self, moment: datetime, most_tried: int | None = None) -> Iterator[datetime]:
        """In UTC, each later than the last."""
        # dateutil looks for a time that never comes until the year 9999, which can take hours.
        # So it gets the same calendar just before that year, and gives up after 29 years or more.
        years = 8000 - _CALENDAR_REPEATS * ((moment.year + 8056 - MAXYEAR) // _CALENDAR_REPEATS)
        since = moment.astimezone(self._zone).replace(tzinfo=None) - timedelta(hours=3)
        times = rruleset()
        for rule in self._rules:
            found: Any = _up_to(most_tried, self._local_times(rule, since, years))
            (times.exrule if rule.excludes else times.rrule)(found)
        for local in times:
            if (time := local.replace(tzinfo=self._zone).astimezone(UTC)) > moment:
                yield (moment := time)

    def _local_times(self, rule: _Rule, since: datetime, years: int) -> Iterator[datetime]:
        parts = dict(rule.parts)
        until = self._until(parts.pop("UNTIL", None))
        start = self._start if "COUNT" in parts else self._start_shortly_before(since, parts)
        text = ";".join(f"{name}={value}" for name, value in parts.items())
        for shifted in rrulestr(text, dtstart=start.replace(year=start.year + years)):
            if (time := shifted.replace(year=shifted.year - years)) > until:
                return
            yield time

    def _start_shortly_before(self, since: datetime, parts: dict[str, str]) -> datetime:
        """A whole number of intervals after its own start, since dateutil goes through them all."""
        start, interval = self._start, int(parts.get("INTERVAL", 1))
        if minutes := _MINUTES.get(parts["FREQ"]):
            step = timedelta(minutes=minutes * interval)
            return start + step * max(0, (since - start) // step - 1)
        months = _MONTHS[parts["FREQ"]] * interval
        passed = ((since.year - start.year) * 12 + since.month - start.month) // months - 1
        starts = (start + relativedelta(months=months * each) for each in range(passed, 0, -1))
        return next((each for each in starts if each.day == start.day), start)

    def _until(self, text: str | None) -> datetime:
        if not (found := re.fullmatch(_MOMENT, text or "99991231")):
            raise ValueError("give UNTIL as 20271231T000000Z")
        moment = _read_moment(found[1], found[2] or "235959")
        is_in_utc = found[3] and moment.year < MAXYEAR
        return (
            moment.replace(tzinfo=UTC).astimezone(self._zone).replace(tzinfo=None)
            if is_in_utc
            else moment
        )


def check_rrule(text: str) -> str:
    recurrence = Recurrence(text, "UTC")
    try:
        list(islice(recurrence.times_after(datetime.now(UTC), _MOST_TRIED), 5))
    except IndexError:
        raise ValueError("This rule cannot be used: a BYDAY has too high a number.") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"This rule cannot be used: {str(error).rstrip('.')}.") from None
    return text


def _read_moment(date: str, time: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{date}T{time}")
    except ValueError:
        raise ValueError(f"There is no such time as {date}T{time}.") from None


def _read_rule(line: str) -> _Rule:
    if not (found := _RULE.fullmatch(line if ":" in line else f"RRULE:{line}")):
        raise ValueError(f"After DTSTART, give only RRULE and EXRULE, as in `{_EXAMPLE}`.")
    parts = dict(each.split("=", 1) for each in found[2].split(";") if each)
    for name in parts.keys() - _PARTS:
        raise ValueError(f"A schedule's rule cannot have {name}.{suggestion(name, _PARTS)}")
    if parts.get("FREQ") not in _MINUTES | _MONTHS:
        raise ValueError(f"Give FREQ as one of {', '.join(_MINUTES | _MONTHS)}.")
    for name, most in (("COUNT", _MOST_COUNTED), ("INTERVAL", 100_000)):
        if not ((number := parts.get(name, "1")).isdecimal() and 1 <= int(number) <= most):
            raise ValueError(f"Give {name} as a number from 1 to {most}.")
    if "BYSETPOS" in parts and parts["FREQ"] in ("MINUTELY", "HOURLY"):
        raise ValueError("BYSETPOS needs a FREQ of a day or longer.")
    return _Rule(found[1] == "EXRULE", parts)


def _up_to(most: int | None, times: Iterator[datetime]) -> Iterator[datetime]:
    yield from islice(times, most)
    if next(times, None):
        raise ValueError(f"over {most} of its times would have to be passed to find the next")
