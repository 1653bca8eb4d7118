"""iCalendar rules give the times that dateutil gives from their start, and in bounded time."""

from datetime import UTC, datetime
from itertools import islice

import pytest
from dateutil.rrule import rrulestr

from tests.support.buttons import new_template, unique
from webapp.automation.schedules.rrule import Recurrence, check_rrule

MOMENT = datetime(2027, 3, 20, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "rule",
    [
        "DTSTART;TZID=Europe/Berlin:20200106T030000 RRULE:FREQ=WEEKLY;INTERVAL=2",
        "DTSTART:20261101T001700Z RRULE:FREQ=MINUTELY;INTERVAL=47",
        "DTSTART:20200131T060000Z RRULE:FREQ=MONTHLY;INTERVAL=1",
        "DTSTART:20200229T060000Z RRULE:FREQ=YEARLY",
        "DTSTART:20200103T060000Z RRULE:FREQ=WEEKLY;INTERVAL=3;BYDAY=MO,FR;BYSETPOS=1",
        "DTSTART:20200101T060000Z RRULE:FREQ=MONTHLY;INTERVAL=5;BYDAY=-1FR",
        "DTSTART:20270301T060000Z RRULE:FREQ=DAILY;COUNT=22",
        "DTSTART;TZID=Asia/Tokyo:20270301T060000 RRULE:FREQ=DAILY;UNTIL=20270322T210000Z",
        "DTSTART:20250101T060000Z RRULE:FREQ=DAILY EXRULE:FREQ=WEEKLY;BYDAY=SA,SU",
        "DTSTART:20300101T060000Z RRULE:FREQ=WEEKLY;BYDAY=MO RRULE:FREQ=MONTHLY;BYMONTHDAY=9",
    ],
)
def test_the_times_are_those_counted_from_the_start(rule):
    expected = list(rrulestr(rule, forceset=True).xafter(MOMENT, count=6))

    assert expected
    assert list(islice(Recurrence(rule, "UTC").times_after(MOMENT), 6)) == expected


def test_a_rule_with_no_zone_keeps_its_hour_in_the_schedules_zone():
    rule = Recurrence("DTSTART:20270321T030000 RRULE:FREQ=WEEKLY", "Europe/Berlin")

    assert [each.hour for each in islice(rule.times_after(MOMENT), 2)] == [2, 1]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("RRULE:FREQ=DAILY", "Give a start"),
        ("DTSTART:20270230T000000Z RRULE:FREQ=DAILY", "no such time"),
        ("DTSTART;TZID=Mars:20270101T000000 RRULE:FREQ=DAILY", "IANA"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=SECONDLY", "Give FREQ"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=DAILY;INTERVAL=0", "INTERVAL"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=DAILY;BYDAY=XX", "cannot be used"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=MONTHLY;BYDAY=9MO", "too high a number"),
        ("DTSTART:19990101T000000Z RRULE:FREQ=DAILY", "2000 or later"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=DAILY;BYHOUR=25", "cannot be used"),
        ("DTSTART:20270101T000000Z RRULE:FREQ=MINUTELY EXRULE:FREQ=MINUTELY", "would have to be"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, cause):
    with pytest.raises(ValueError, match=cause):
        check_rrule(rule)


def test_a_schedule_takes_a_rule_in_place_of_cron(server):
    path = f"/schedules/{unique('rule')}"
    template = new_template(server, {"hosts": "localhost", "module": "ping"})
    start = "DTSTART:20400102T030000Z RRULE:FREQ="

    saved = server.save(path, template=template, rrule=f"{start}WEEKLY;INTERVAL=2")
    never = server.save(path, template=template, rrule=f"{start}MINUTELY;BYMONTH=2;BYMONTHDAY=30")

    assert [each[:10] for each in saved["next_runs"][:2]] == ["2040-01-02", "2040-01-16"]
    assert never["next_runs"] == [] and "never fire" in never["warnings"][0]
    assert "exactly one" in server.refusal(path, "PUT", template=template)["cron"]
