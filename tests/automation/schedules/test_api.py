from datetime import datetime

import pytest

from tests.support.buttons import new_template, unique
from tests.support.client import Run, expect
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def template(server):
    say = {"hosts": "localhost", "module": "debug", "args": {"msg": "{{ a }} {{ b | length }}"}}
    return new_template(server, say, survey=[{"name": "a"}, {"name": "b", "type": "secret"}])


def test_the_engine_fires_a_schedule_with_its_answers(server, template):
    name = unique("yearly")
    path = f"/schedules/{name}"
    answers = {"a": "{{ 6 * 7 }}", "b": "a-secret"}
    read = server.save(path, template=template, cron="@yearly", extra_vars=answers)
    assert read["extra_vars"]["b"] == "********"
    expect(server.put(path, json=read), 200)

    server.sql("UPDATE schedules SET due_at = '2020-01-01 00:00:00.000000' WHERE name = ?", name)

    firing = wait_for(lambda: server.get(path).json()["last_firing"], "the schedule to fire")
    assert Run(server, {"id": firing["run_id"]}).wait().returned("msg") == ["{{ 6 * 7 }} 8"]
    assert "a-secret" not in str(server.sql("SELECT * FROM schedules"))
    expect(server.delete(f"/templates/{template}"), 409)
    expect(server.delete(path), 204)


@pytest.mark.parametrize(
    ("change", "field", "message"),
    [
        ({"cron": "* * * * * *"}, "cron", "five fields"),
        ({"cron": "@reboot"}, "cron", "@daily"),
        ({"cron": "61 * * * *"}, "cron", "bad minute"),
        ({"cron": "0 0 30 2 *"}, "cron", "bad day-of-month"),
        ({"cron": "0 0 */31 * 1#2"}, "cron", "never comes"),
        ({"timezone": "Europe/Berln"}, "timezone", "`Europe/Berlin`"),
        ({"timezone": "../UTC"}, "timezone", "IANA"),
        ({"template": "missing"}, "template", "no template"),
        ({"extra_vars": {"ansible_host": "a"}}, "extra_vars.ansible_host", "does not ask"),
        ({"extra_vars": {"b": "********"}}, "extra_vars.b", "none is stored"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(server, template, change, field, message):
    body = {"template": template, "cron": "@yearly"} | change

    assert message in server.refusal("/schedules/wrong", "PUT", **body)[field]


@pytest.mark.parametrize(
    ("weekdays", "days"),
    [
        ("SAT-SUN", {6, 7}),
        ("6-0", {6, 7}),
        ("wed,fri-mon", {3, 5, 6, 7, 1}),
        ("FRI-TUE/2", {5, 7, 2}),
    ],
)
def test_a_range_of_weekdays_may_run_past_sunday(server, weekdays, days):
    name = new_template(server)

    saved = server.save(f"/schedules/{name}", template=name, cron=f"0 3 * * {weekdays}")

    assert {datetime.fromisoformat(each).isoweekday() for each in saved["next_runs"]} == days
    expect(server.delete(f"/schedules/{name}"), 204)
