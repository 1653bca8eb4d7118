"""The occasions that are no status: `changed`, `drifted` and `refused`."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from tests.support.buttons import DO_NOTHING, HOOK_SECRET, deliver, new_template, push_payload
from tests.support.client import expect
from tests.support.in_process import InProcess
from tests.support.machine import free_port
from tests.support.requests import local_hosts
from webapp.automation.notifications.models import NotificationDelivery
from webapp.automation.schedules.chores import due_schedules, fire
from webapp.core.storage.database import now
from webapp.runs.models import Run

UNANSWERED = [{"name": "release", "required": True}]


def told(server, path):
    """The runs that a notification has a message for, oldest first."""
    return [each["run_id"] for each in reversed(server.all_of(f"{path}/deliveries"))]


@pytest.mark.slow
def test_drift_is_told_once_for_each_host_and_a_change_every_time(server, receiver, notify):
    tasks = [{"debug": None, "changed_when": "inventory_hostname in off"}]
    saved = {"hosts": "all", "inventory": local_hosts("a", "b", "c"), "tasks": tasks}
    name = new_template(server, saved, survey=[{"name": "off"}], ask=["check", "limit"])
    drifted = notify(f"{receiver.url}/drifted", on=["drifted"], templates=[name])
    changed = notify(f"{receiver.url}/changed", on=["changed"], templates=[name])
    every = notify(receiver.url, on=["successful", "changed", "drifted"], templates=[name])

    def launch(off, check=True, **more):
        return server.run(template=name, check=check, extra_vars={"off": off}, **more)["id"]

    clean, first, empty = launch("-"), launch("a"), launch("a", limit="nobody")
    real, same, more = launch("c", check=False, limit="c"), launch("a"), launch("ab")

    assert told(server, drifted) == [first, more]
    assert told(server, changed) == [first, real, same, more]
    assert told(server, every) == [clean, first, real, same, more]
    assert empty not in told(server, every)
    receiver.wait_for(11)
    sent = {(each.path, each.json["run"]["id"]): each.json for each in receiver.received}
    news = sent["/drifted", more]
    assert news["event"] == "run.drifted"
    assert (news["run"]["changed_hosts"], news["run"]["newly_drifted_hosts"]) == (["a", "b"], ["b"])
    assert f"({name}) found new drift on 1 host\nNewly drifted: b\n" in news["text"]
    assert f"({name}) would change 1 host\nWould change: a\n" in sent["/changed", same]["text"]
    assert "succeeded, and changed 1 host\nChanged: c\n" in sent["/changed", real]["text"]
    assert sent["/", clean]["event"] == "run.successful"
    assert sent["/", more]["occasions"] == ["drifted", "changed", "successful"]


@pytest.mark.slow
def test_a_dry_run_names_the_hosts_that_it_could_not_check(server, receiver, notify):
    down = {"hostname": "down", "ansible_host": "127.0.0.1", "ansible_port": free_port()}
    tasks = [{"file": "path=/ state=directory", "ignore_unreachable": True}]
    saved = {"hosts": "all", "inventory": [*local_hosts("up"), down], "tasks": tasks}
    name = new_template(server, saved, ask=["check"])
    notify(receiver.url, on=["successful"], templates=[name])

    server.run(template=name, check=True)
    dry = receiver.wait_for(1).json
    server.run(template=name)
    real = receiver.wait_for(2).json

    assert f"({name}) could not check 1 host\n" in dry["text"]
    assert "\nNot checked: down\n" in dry["text"]
    assert (dry["run"]["unchecked_hosts"], real["run"]["unchecked_hosts"]) == (["down"], [])


def test_a_failure_comes_first_and_a_task_in_check_mode_changes_nothing(server, receiver, notify):
    tasks = [
        {"debug": None, "changed_when": True, "check_mode": True},
        {"debug": None, "changed_when": "inventory_hostname == 'a'"},
        {"fail": None},
    ]
    saved = {"hosts": "all", "inventory": local_hosts("a", "b"), "tasks": tasks}
    name = new_template(server, saved)
    path = notify(receiver.url, on=["changed", "drifted", "failed"], templates=[name])

    run = server.run(template=name)

    sent = receiver.wait_for(1).json
    assert told(server, path) == [run["id"]]
    assert (sent["event"], sent["occasions"]) == ("run.failed", ["failed", "changed"])
    assert sent["run"]["changed_hosts"] == ["a"]


def test_a_refused_push_is_told_with_its_cause(server, receiver, notify):
    only_tags = [{"name": "webhook_ref", "pattern": "refs/tags/.*"}]
    name = new_template(server, webhook={"secret": HOOK_SECRET}, survey=only_tags)
    path = notify(receiver.url, on=["refused"], templates=[name])
    push = push_payload("https://example.com/app.git", "a" * 40)

    expect(deliver(server, name, push, headers={}), 401)
    assert told(server, path) == []
    cause = expect(deliver(server, name, push), 200)["message"]

    sent = receiver.wait_for(1).json
    assert (sent["event"], sent["run"]) == ("launch.refused", None)
    assert (sent["refusal"]["trigger"], sent["refusal"]["cause"]) == ("webhook", cause)
    assert sent["text"].startswith(f"The webhook could not launch {name}\n")


def test_a_schedule_that_is_refused_every_minute_is_told_of_once_a_day(tmp_path):
    app = InProcess(tmp_path)
    app.save("/templates/deploy", run=DO_NOTHING)
    app.save("/schedules/often", template="deploy", cron="* * * * *")
    app.save("/notifications/all", url="http://127.0.0.1/never-sent", on=["refused"])
    moment = now()

    def count_after_three_times(survey):
        nonlocal moment
        app.save("/templates/deploy", run=DO_NOTHING, survey=survey)
        for _ in range(3):
            moment += timedelta(minutes=1)
            with app.inside() as session:
                fire(*due_schedules(moment), moment)
                session.execute(sa.update(Run).values(status="successful"))
        return len(told(app, "/notifications/all"))

    assert count_after_three_times(UNANSWERED) == 1
    assert count_after_three_times([]) == 1
    assert count_after_three_times(UNANSWERED) == 2, "It has launched in between."
    another_cause = [{"name": "other", "required": True}]
    assert count_after_three_times(another_cause) == 3
    with app.inside() as session:
        for model in (Run, NotificationDelivery):
            for each in session.scalars(sa.select(model)):
                each.created_at -= timedelta(days=1)
    assert count_after_three_times(another_cause) == 4
    app.stop()
