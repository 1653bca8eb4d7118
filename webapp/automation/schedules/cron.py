"""The times of a cron expression in a time zone."""

import re
import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from cronsim import CronSim, CronSimError

from webapp.core.problems import suggestion

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


_DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_WEEKDAYS = {str(day): day for day in range(8)} | {name: day for day, name in enumerate(_DAY_NAMES)}


def cron_times(cron: str, timezone: str, moment: datetime) -> Iterator[datetime]:
    """In UTC, each later than the last."""
    for local in CronSim(_expanded(cron), moment.astimezone(zoneinfo.ZoneInfo(timezone))):
        # In the hour that repeats, cronsim can give a time of its first pass, which is over.
        if (time := local.astimezone(UTC)) > moment:
            yield (moment := time)


def in_words(cron: str) -> str:
    return CronSim(_expanded(cron), datetime.now(UTC)).explain()


def check_cron(cron: str) -> str:
    if len(_expanded(cron).split()) != 5:
        raise ValueError(
            "Give five fields (minute, hour, day of the month, month, day of the week), "
            f"such as `30 2 * * 1-5`, or one of {', '.join(_SHORTHANDS)}."
        )
    try:
        first = next(cron_times(cron, "UTC", datetime.now(UTC)), None)
    except (CronSimError, ValueError) as error:
        raise ValueError(f"This is not a cron expression: {str(error).lower()}.") from None
    if first is None:
        raise ValueError("This expression names a day that never comes.")
    return cron


def check_timezone(name: str) -> str:
    if name not in timezones():
        nearest = suggestion(name, timezones())
        raise ValueError(f"Give an IANA time zone, such as Europe/Berlin or UTC.{nearest}")
    return name


@cache
def timezones() -> list[str]:
    return sorted(zoneinfo.available_timezones() - {"localtime"})


def _expanded(cron: str) -> str:
    fields = _SHORTHANDS.get(cron.strip().lower(), cron).split()
    if len(fields) == 5:
        fields[4] = ",".join(map(_across_sunday, fields[4].split(",")))
    return " ".join(fields)


def _across_sunday(weekdays: str) -> str:
    """cronsim refuses a range that runs past the week's end, such as `SAT-SUN`. List its days."""
    span, _, step = weekdays.upper().partition("/")
    first, last = (_WEEKDAYS.get(each) for each in span.partition("-")[::2])
    if first is None or last is None or first <= last or not re.fullmatch(r"([1-9])?", step):
        return weekdays
    return ",".join(str(day % 7) for day in range(first, last + 8, int(step or 1)))
