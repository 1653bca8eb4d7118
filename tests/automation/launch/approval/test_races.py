"""Whatever comes at the same moment, at most one run starts."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import expect
from tests.support.team import waiting_apply


def together(*actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return [each.result() for each in [pool.submit(action) for action in actions]]


@pytest.mark.slow
def test_of_many_decisions_one_counts(server, new_stage):
    stage = new_stage(approval=True)
    run = stage.deploy()

    answers = together(
        *[lambda: stage.approve(run)] * 6, lambda: stage.boss.post(f"{run.path}/reject")
    )

    assert sorted(each.status_code for each in answers) == [202] + [409] * 6
    assert len(run.wait()["decisions"]) == 1


@pytest.mark.slow
def test_of_many_applies_one_is_launched(server, new_stage):
    stage = new_stage()
    dry = stage.deploy(check=True).wait()

    answers = together(*[lambda: dry.post("apply")] * 4)

    assert sorted(each.status_code for each in answers) == [202, 409, 409, 409]
    assert (
        len([each for each in server.all_of("/runs", environment=stage.name) if each["applies"]])
        == 1
    )


@pytest.mark.slow
def test_of_two_applies_on_the_same_hosts_the_second_goes_stale(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    runs = [waiting_apply(stage.deploy(version)) for version in "12"]

    together(*[lambda run=run: stage.approve(run) for run in runs])

    assert sorted(run.wait().outcome for run in runs) == [
        ("canceled", "stale"),
        ("successful", None),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("attempt", range(4))
def test_a_run_that_is_approved_beside_a_freeze_never_starts_after_it(server, new_stage, attempt):
    stage = new_stage(approval=True)
    run = stage.deploy()

    together(lambda: stage.approve(run), lambda: stage.change(frozen={"reason": "Stop"}))
    started_by_then = run.refresh()["started_at"]
    expect(stage.approve(later := stage.deploy(check=True)), 202)
    later.wait()

    assert run.refresh()["started_at"] == started_by_then
    assert started_by_then or run.outcome == ("queued", "frozen")


@pytest.mark.slow
@pytest.mark.parametrize("attempt", range(3))
def test_an_apply_that_is_approved_beside_an_edit_never_starts_after_it(server, new_stage, attempt):
    stage = new_stage(dry_run_first=True, approval=True)
    run = waiting_apply(stage.deploy())

    together(lambda: stage.approve(run), lambda: stage.save_inventory(other="value"))
    started_by_then = run.refresh()["started_at"]

    assert run.wait().outcome == (
        ("successful", None) if started_by_then else ("canceled", "stale")
    )


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["running", "successful"])
def test_a_kill_between_a_dry_run_and_its_apply_launches_it_once(new_server, new_stage, moment):
    server = new_server().up()
    stage = new_stage(on=server, dry_run_first=True, approval=True)
    dry = stage.deploy().wait_for(status=moment)

    for each in server.processes("webapp.engine"):
        each.kill()
    server.restart(signal.SIGKILL)

    real = waiting_apply(dry)
    assert [each["id"] for each in server.all_of("/runs")] == [real["id"], dry["id"]]
