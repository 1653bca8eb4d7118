"""Approval belongs to the environment, and so do a freeze and the time that a request may wait."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.client import Run, expect
from tests.support.team import conflict
from tests.support.users import new_token
from tests.support.waiting import wait_for

WAITS = ("waiting", "approval")
PING = {"module": "ping", "hosts": "all"}


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_every_way_into_the_environment_waits(server, new_stage):
    stage = new_stage(approval=True)
    server.save(f"/credentials/{stage.name}", username="deploy", environment=stage.name)
    of_host = [{"hostname": "elsewhere", "credential": stage.name}]
    template = stage.deploy()
    template.post("cancel")

    runs = [
        stage.lead.start(**PING, inventory=stage.name),
        server.start(**PING, inventory=stage.name, check=True),
        stage.lead.start(module="ping", hosts="localhost", credential=[stage.name]),
        stage.lead.start(**PING, inventory=of_host),
        Run(stage.dev, expect(template.post("rerun"), 202)),
    ]

    assert {(run.outcome, run["environment"]) for run in runs} == {(WAITS, stage.name)}


def test_a_refusal_tells_what_the_user_is_in_the_environment(new_stage):
    stage = new_stage(approval=True)

    ad_hoc = stage.dev.post("/runs", json=PING | {"inventory": stage.name})
    approval = stage.dev.post(f"{stage.deploy().path}/approve")

    assert f"acting as operator in {stage.name}" in expect(ad_hoc, 403)["detail"]
    assert "not an approver" in expect(approval, 403)["detail"]


def test_only_a_listed_approver_who_did_not_launch_it_decides(server, new_stage):
    stage = new_stage()
    stage.change(approvers=[stage.boss.name, stage.dev.name])
    run, read_only = stage.deploy(), new_token(server, stage.boss.name, role="viewer")

    refused = [
        each.post(f"{run.path}/approve") for each in (stage.dev, stage.lead, server, read_only)
    ]
    rejected = expect(stage.boss.post(f"{run.path}/reject", json={"comment": "Not <today>"}), 202)

    assert [each.status_code for each in refused] == [403] * 4
    (decision,) = rejected["decisions"]
    assert decision | {"time": None} == {
        "user": stage.boss.name,
        "time": None,
        "decision": "rejected",
        "comment": "Not <today>",
    }
    entry = server.all_of("/audit", target=run.path[1:])[0]
    assert (entry["action"], entry["details"]["comment"]) == ("reject", "Not <today>")


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_decision_with_a_body_that_is_not_its_own_is_refused(new_stage, verb):
    stage = new_stage(approval=True)
    path = f"{stage.deploy(not_before=soon(3600)).path}/{verb}"

    assert list(stage.boss.refusal(path, coment="Looks good")) == ["coment"]
    expect(stage.boss.post(path, content=b'{"comment": "cut'), 400)
    expect(stage.boss.post(path), 202)


@pytest.mark.slow
def test_a_request_expires(new_stage):
    stage = new_stage(approval=True, approval_timeout=1)

    run = stage.deploy().wait()

    assert run.outcome == ("timeout", "approval")
    assert run["message"] == "Nobody approved it within 1 second."
    assert run["message"] in conflict(stage.approve(run))


@pytest.mark.slow
def test_a_freeze_refuses_real_launches_and_holds_queued_ones_until_it_ends(new_stage):
    stage = new_stage(approval=True)
    run = stage.deploy("2")
    stage.change(frozen={"reason": "The sale is on"})

    assert "The sale is on" in conflict(stage.dev.post("/runs", json={"template": stage.name}))
    expect(stage.approve(run), 202)
    expect(stage.approve(dry := stage.deploy(check=True)), 202)
    assert dry.wait()["status"] == "successful"
    assert run.refresh().outcome == ("queued", "frozen")

    stage.change(frozen={"reason": "Nearly over", "until": soon(1)})
    assert run.wait()["status"] == "successful"


@pytest.mark.slow
def test_a_run_starts_no_earlier_than_its_time_and_its_rerun_at_once(server):
    run = server.start(module="ping", hosts="localhost", not_before=soon(2))
    assert run.outcome == ("queued", "scheduled")

    run.wait()

    assert run["started_at"] >= run["not_before"]
    assert run.rerun()["not_before"] is None


@pytest.mark.slow
def test_a_schedule_sets_what_its_template_asks_and_waits_like_any_launch(server, new_stage):
    staging, production = new_stage(), new_stage(approval=True)
    name = staging.save_template(
        ask=["inventory", "limit"], inventories=[staging.name, production.name]
    )
    schedule = {
        "template": name,
        "cron": "0 0 1 1 *",
        "inventory": production.name,
        "limit": "web1",
    }
    assert "check" in server.refusal(f"/schedules/{name}", "PUT", **schedule, check=True)
    assert "inventory" in staging.lead.refusal(f"/schedules/{name}", "PUT", **schedule)
    production.lead.save(f"/schedules/{name}", **schedule)

    server.sql(
        "UPDATE schedules SET due_at = strftime('%Y-%m-%d %H:%M:%S.000000', 'now') WHERE name = ?",
        name,
    )

    (run,) = wait_for(lambda: server.all_of("/runs", template=name))
    assert (run["reason"], run["environment"]) == ("approval", production.name)
    assert run["request"]["limit"] == "web1"
    assert staging.lead.get(f"/schedules/{name}").status_code == 404
