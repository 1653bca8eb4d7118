"""Schedules under a clock that the test turns."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.automation.schedules import chores
from webapp.automation.schedules.chores import due_schedules, fire
from webapp.runs.models import Run


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    running = InProcess(tmp_path_factory.mktemp("schedules"))
    yield running
    running.stop()


@pytest.fixture
def clock(app, monkeypatch):
    clock = Clock(app)
    monkeypatch.setattr("webapp.automation.schedules.store.now", lambda: clock.now)
    monkeypatch.setattr("webapp.automation.schedules.show.now", lambda: clock.now)
    yield clock
    app.delete(clock.path)


class Clock:
    def __init__(self, app):
        self.app = app
        self.path = f"/schedules/{unique('timer')}"
        self.now = datetime.fromisoformat("2030-01-01T00:00:30Z")
        self.template = new_template(app)

    def save(self, cron, **fields):
        return self.app.save(self.path, **{"template": self.template, "cron": cron} | fields)

    def jump(self, **length):
        self.now += timedelta(**length)
        with self.app.inside():
            for schedule_id in due_schedules(self.now):
                fire(schedule_id, self.now)

    def run_for(self, hours):
        """Every run ends at once."""
        for _ in range(hours * 6):
            self.jump(minutes=10)
            self.end_runs()

    def end_runs(self):
        with self.app.inside() as session:
            session.execute(sa.update(Run).filter_by(status="queued").values(status="successful"))

    def firings(self, field):
        return [each[field] for each in reversed(self.app.all_of(f"{self.path}/firings"))]

    def runs(self):
        return self.app.all_of("/runs", template=self.template)


@pytest.mark.parametrize(
    ("zone", "cron", "start", "expected"),
    [
        ("Europe/Berlin", "30 2 * * *", "2030-03-30", ["02:30+0100", "03:00+0200", "02:30+0200"]),
        ("Europe/Berlin", "30 2 * * *", "2030-10-26", ["02:30+0200", "02:30+0200", "02:30+0100"]),
        ("America/New_York", "0 1 * * *", "2030-11-02", ["01:00-0400", "01:00-0400", "01:00-0500"]),
        ("America/Havana", "@daily", "2030-03-09", ["00:00-0500", "01:00-0400", "00:00-0400"]),
        ("America/Havana", "@daily", "2030-11-02", ["00:00-0400", "00:00-0400", "00:00-0500"]),
    ],
)
def test_a_daily_job_fires_once_on_the_days_that_the_clocks_change(
    clock, zone, cron, start, expected
):
    clock.now = datetime.fromisoformat(f"{start}T00:00Z")
    shown = clock.save(cron, timezone=zone)["next_runs"]

    clock.run_for(hours=70)

    times = [datetime.fromisoformat(t).astimezone(ZoneInfo(zone)) for t in clock.firings("due_at")]
    assert [f"{time:%H:%M%z}" for time in times] == expected
    assert len({time.date() for time in times}) == len(clock.runs()) == 3
    assert (len(shown), shown[:3]) == (5, clock.firings("due_at"))


def test_an_hourly_job_fires_in_both_passes_of_the_repeated_hour(clock):
    clock.now = datetime.fromisoformat("2030-10-26T23:30Z")
    clock.save("@hourly", timezone="Europe/Berlin")

    clock.run_for(hours=3)

    assert [time[11:16] for time in clock.firings("due_at")] == ["00:00", "01:00", "02:00"]


def test_a_schedule_saved_in_the_repeated_hour_does_not_fire_for_its_first_pass(clock):
    clock.now = datetime.fromisoformat("2030-10-27T01:10Z")
    first = clock.save("30 2 * * *", timezone="Europe/Berlin")["next_runs"][0]

    clock.run_for(hours=2)

    assert (first, clock.runs()) == ("2030-10-28T01:30:00.000Z", [])


def test_after_downtime_it_fires_once_and_shows_what_it_missed(clock):
    clock.save("@hourly")

    clock.jump(hours=10)
    clock.jump(seconds=2)

    (run,) = clock.runs()
    assert (run["trigger"], run["user"]) == ("schedule", f"(schedule {clock.path[11:]})")
    assert clock.firings("outcome") == ["skipped", "started"]
    assert "nor at 8 more" in clock.firings("message")[0]
    assert expect(clock.app.get(clock.path), 200)["last_firing"]["run_id"] == run["id"]


def test_it_never_piles_up_behind_its_last_run(clock):
    clock.save("* * * * *")

    for _ in range(3):
        clock.jump(minutes=1)
    clock.end_runs()
    clock.jump(minutes=1)

    assert clock.firings("outcome") == ["started", "skipped", "skipped", "started"]
    assert clock.firings("message")[1] == f"Its last run, {clock.runs()[1]['id']}, was queued."


def test_two_firings_of_the_same_time_make_one_run(clock):
    clock.save("@hourly")
    clock.now += timedelta(hours=1)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: clock.jump(), range(6)))

    assert (clock.firings("outcome"), len(clock.runs())) == (["started"], 1)


def test_a_schedule_that_its_template_has_outgrown_can_be_paused_and_shows_no_secret(clock):
    path = f"/templates/{clock.template}"
    clock.app.save(path, run=DO_NOTHING, survey=[{"name": "old", "type": "secret"}])
    read = clock.save("@hourly", extra_vars={"old": "a-secret"})
    clock.app.save(path, run=DO_NOTHING)

    assert list(clock.app.refusal(clock.path, "PUT", **read)) == ["extra_vars.old"]
    paused = clock.app.save(clock.path, **read | {"enabled": False})

    assert (paused["extra_vars"], paused["next_runs"]) == ({"old": "********"}, [])


def test_a_secret_answer_stays_secret_when_its_question_no_longer_is(clock):
    path, question = f"/templates/{clock.template}", {"name": "pin", "type": "secret"}
    read = clock.app.save(path, run=DO_NOTHING, survey=[question | {"default": "a-default"}])
    clock.save("@hourly", extra_vars={"pin": "a-secret"})
    retyped = read | {"survey": [read["survey"][0] | {"type": "text"}]}
    assert list(clock.app.refusal(path, "PUT", **retyped)) == ["survey.0.default"]
    clock.app.save(path, run=DO_NOTHING, survey=[question | {"type": "text"}])

    clock.jump(hours=1)
    (fired,) = clock.app.all_of("/runs", template=clock.template)
    again = clock.app.post(f"/runs/{fired['id']}/rerun").json()

    for run in (fired, again):
        assert run["request"]["secret_vars"] == {"pin": "********"}
        assert "a-secret" not in str(run)
    clock.end_runs()


def test_a_disabled_schedule_makes_up_for_nothing(clock):
    assert clock.save("@hourly", enabled=False)["next_runs"] == []
    clock.jump(hours=5)

    clock.save("@hourly")
    clock.jump(minutes=1)

    assert clock.firings("outcome") == []


def test_an_edit_does_not_drop_a_time_that_has_just_come(clock):
    clock.save("@hourly")
    clock.now += timedelta(hours=1)

    clock.save("@hourly")
    clock.jump(seconds=1)

    assert clock.firings("outcome") == ["started"]


def test_the_templates_rules_hold(clock):
    clock.save("@hourly")
    path = f"/templates/{clock.template}"

    clock.app.save(path, run=DO_NOTHING, survey=[{"name": "new", "required": True}])
    clock.jump(hours=1)
    clock.app.save(path, run=DO_NOTHING, approval=True)
    clock.jump(hours=1)
    clock.jump(hours=1)

    assert clock.firings("outcome") == ["refused", "started", "skipped"]
    assert "extra_vars.new" in clock.firings("message")[0]
    assert [(run["status"], run["reason"]) for run in clock.runs()] == [("waiting", "approval")]


def test_many_that_are_due_together_fire_with_no_pause_between(app, clock, monkeypatch):
    paths = [f"/schedules/{unique('crowd')}" for _ in range(40)]
    for path in paths:
        app.save(path, template=clock.template, cron="@hourly")
    looks = []
    monkeypatch.setattr(chores, "now", lambda: clock.now + timedelta(hours=1))
    # What the first look leaves is at most what its threads still work on.
    look = chores.due_schedules
    monkeypatch.setattr(chores, "due_schedules", lambda now: looks.append(look(now)) or looks[-1])

    with app.inside():
        chores.chores[0].work()

    assert len(looks[0]) == 40 and len(looks[1]) <= 8
    for path in paths:
        assert [each["outcome"] for each in app.all_of(f"{path}/firings")] == ["started"]
        app.delete(path)
