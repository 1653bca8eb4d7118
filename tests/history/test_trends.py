import pytest

from tests.support.client import expect


def test_trends_give_durations_outcomes_and_slow_and_flaky_tasks(server, shop):
    found = expect(server.get("/trends", params={"playbook": shop.playbook}), 200)

    runs = (shop.good, shop.bad, shop.mended)
    assert [(p["id"], p["status"]) for p in found["runs"]] == [(r["id"], r["status"]) for r in runs]
    slowest = {each["task"]: each for each in found["slowest_tasks"]}
    noisy = [max(each["duration"] for each in run.results(task="Be noisy")) for run in runs]
    assert (slowest["Be noisy"]["longest"], slowest["Be noisy"]["latest"]) == (max(noisy), noisy[2])
    assert list(slowest) == sorted(slowest, key=lambda task: -slowest[task]["mean"])
    assert all(point["duration"] >= each for point, each in zip(found["runs"], noisy, strict=True))
    assert found["flaky_tasks"] == [
        {
            "task": "Ask the database",
            "hosts": [shop.db],
            "failed_runs": [shop.bad["id"]],
            "runs": 3,
            "flips": 2,
        }
    ]


def test_a_task_that_was_mended_once_is_not_flaky(server, shop):
    found = expect(server.get("/trends", params={"playbook": shop.playbook, "runs": 2}), 200)

    assert [each["status"] for each in found["runs"]] == ["failed", "successful"]
    assert found["flaky_tasks"] == []


def test_runs_in_check_mode_are_a_series_of_their_own(server, shop):
    found = expect(server.get("/trends", params={"playbook": shop.playbook, "check": True}), 200)

    assert [each["id"] for each in found["runs"]] == [shop.check["id"]]


def test_a_series_must_be_named_once(server):
    expect(server.get("/trends"), 422)
    expect(server.get("/trends?template=a&playbook=b"), 422)
    assert expect(server.get("/trends?template=never-run"), 200)["runs"] == []


@pytest.mark.slow
def test_a_guard_and_a_rescued_task_that_fail_every_other_run_are_flaky(server, mishaps):
    nightly = mishaps.nightly

    found = expect(server.get("/trends", params={"name": nightly.name}), 200)

    failed = [nightly.first_bad["id"], nightly.bad["id"]]
    assert [(t["task"], t["hosts"], t["failed_runs"], t["runs"]) for t in found["flaky_tasks"]] == [
        ("Guard", [mishaps.host("x-guarded")], failed, 3),
        ("Migrate", [mishaps.host("x-rescued")], failed, 3),
    ]
