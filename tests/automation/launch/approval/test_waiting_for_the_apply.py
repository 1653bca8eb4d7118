"""With `dry_run_first`, a CI job must not take the dry run's success for a deploy."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import Run, expect, parse_events
from tests.support.receiver import Receiver
from tests.support.users import new_token
from tests.support.waiting import PATIENCE, wait_for


def launch(stage, query=f"wait={PATIENCE}&fail=true", by=None, headers=None, **fields):
    body = {"template": stage.name} | fields
    return (by or stage.dev).post(f"/runs?{query}", json=body, headers=headers)


def request_in(stage):
    [found] = wait_for(lambda: stage.boss.all_of("/runs", status="waiting"))
    return Run(stage.boss, found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verb", "status", "outcome"), [("approve", 200, "successful"), ("reject", 424, "canceled")]
)
def test_fail_answers_about_the_apply_and_so_does_a_retry(server, new_stage, verb, status, outcome):
    stage = new_stage(dry_run_first=True, approval=True)
    ci = new_token(server, stage.dev.name, templates=[stage.name])
    how = {"by": ci, "headers": {"Idempotency-Key": "build-1"}}

    with ThreadPoolExecutor() as pool:
        first = pool.submit(launch, stage, **how)
        apply = request_in(stage)
        expect(apply.post(verb), 202)

    for response in (first.result(), launch(stage, **how)):
        answered = expect(response, status)
        assert (answered["id"], answered["status"]) == (apply["id"], outcome)
        assert response.headers["Location"].endswith(apply.path)
    assert bool(stage.versions()) == (verb == "approve")


@pytest.mark.slow
def test_an_apply_that_is_not_approved_in_time_is_a_failure(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    key = {"Idempotency-Key": "build-1"}

    early = expect(launch(stage, "wait=0&fail=true", headers=key), 424)
    request_in(stage)
    late = expect(launch(stage, "wait=0.2&fail=true", headers=key), 424)

    assert (late["applies"], late["status"]) == (early["id"], "waiting")


@pytest.mark.slow
def test_a_refused_apply_is_a_failure(new_stage):
    stage = new_stage(dry_run_first=True, frozen={"reason": "Stocktaking"})

    dry = expect(launch(stage), 424)

    assert dry["status"] == "successful" and "Stocktaking" in dry["apply_refusal"]


def test_a_failed_dry_run_is_a_failure_and_promises_no_apply(new_stage):
    stage = new_stage(dry_run_first=True)
    stage.save_template({"module": "fail", "hosts": "all", "inventory": stage.name})

    assert expect(launch(stage), 424)["status"] == "failed"
    assert "apply" not in launch(stage, "follow=log").text


@pytest.mark.slow
def test_wait_alone_follows_too_and_a_dry_run_that_was_asked_for_stays_one(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    asked = {"check": True, "headers": {"Idempotency-Key": "build-1"}}
    first = expect(launch(stage, "", headers={"Idempotency-Key": "build-0"}), 202)
    waiting = request_in(stage)

    again = launch(stage, "wait=0", headers={"Idempotency-Key": "build-0"})
    later = stage.dev.get(f"/runs/{first['id']}?wait=0&fail=true")

    assert expect(again, 202)["id"] == expect(later, 424)["id"] == waiting["id"]
    dry = Run(stage.dev, expect(launch(stage, **asked), 200))
    expect(dry.post("apply"), 202)

    assert expect(launch(stage, **asked), 200)["id"] == dry["id"]


@pytest.mark.slow
def test_a_stream_goes_on_into_the_apply_and_has_one_end(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)

    with ThreadPoolExecutor() as pool:
        followed = pool.submit(launch, stage, "follow=events")
        apply = request_in(stage)
        expect(apply.post("reject"), 202)

    events = list(parse_events(followed.result().iter_lines()))
    assert [each["reason"] for each in events if each["type"] == "end"] == ["rejected"]
    assert [each["continued_in"] for each in events if "continued_in" in each] == [apply["id"]]
    assert launch(stage, "follow=log", check=True).text.endswith(": successful\n")


@pytest.mark.slow
def test_a_log_and_a_notification_say_that_a_refused_apply_was_no_success(server, new_stage):
    stage = new_stage(dry_run_first=True, frozen={"reason": "Stocktaking"})
    with Receiver() as receiver:
        server.save(f"/notifications/{stage.name}", url=receiver.url, templates=[stage.name])

        verdict = launch(stage, "follow=log").text.splitlines()[-1]

        assert "was not applied" in receiver.wait_for(1).json["text"]
    assert ": canceled: It was a dry run, and was not applied." in verdict
