import pytest

from tests.support.client import expect


def test_drift_says_which_hosts_would_change_and_how(server, shop):
    db, gone, web = server.all_of(f"{shop.check.path}/drift", per_page=2)

    assert (db["host"], db["state"], db["changes"], db["skipped"]) == (shop.db, "unknown", [], 1)
    assert (gone["state"], gone["complete"]) == ("unknown", False)
    assert (web["state"], web["complete"]) == ("drifted", True)
    (change,) = web["changes"]
    assert change["task"] == "Write the configuration"
    assert "-release = by hand\n+release = 2.0\n" in change["diff"]
    only = expect(server.get(f"{shop.check.path}/drift?state=drifted"), 200)
    assert only["items"] == [web]
    assert only["counts"] == {"drifted": 1, "unknown": 2, "in_sync": 0}


def test_a_real_run_has_no_drift_to_show(server, shop):
    assert "check" in expect(server.get(f"{shop.good.path}/drift"), 409)["detail"]


@pytest.mark.slow
def test_a_host_is_in_sync_only_if_the_dry_run_checked_it(server, mishaps):
    hosts = server.all_of(f"{mishaps.audit.path}/drift")

    assert {
        each["host"].split(".")[0]: (each["state"], [gap["reason"] for gap in each["unchecked"]])
        for each in hosts
    } == {
        "clean": ("in_sync", []),
        "partly": ("unknown", ["no_check_mode"]),
        "stale": ("drifted", []),
        "gone": ("unknown", ["unreachable"]),
        "ignored": ("unknown", ["failed"]),
        "rescued": ("unknown", ["failed"]),
        "shell": ("unknown", ["no_check_mode"]),
        "loop": ("unknown", ["no_check_mode"]),
        "forced": ("unknown", []),
    }


@pytest.mark.slow
def test_a_task_that_turns_check_mode_off_made_its_change(server, mishaps):
    name = mishaps.host("forced")

    (host,) = (h for h in server.all_of(f"{mishaps.audit.path}/drift") if h["host"] == name)

    assert (host["changes"], [each["task"] for each in host["made"]]) == ([], ["Forced"])
    (result,) = server.all_of(f"/hosts/{name}/results", status="changed")
    assert (result["check"], result["run_check"]) == (False, True)


@pytest.mark.slow
def test_a_canceled_dry_run_leaves_its_hosts_not_checked(server, mishaps, gate):
    tasks = [{"file": {"path": "/", "state": "directory"}}, gate.task | {"check_mode": False}]
    run = server.start(hosts="all", tasks=tasks, inventory=mishaps.hosts("cut"), check=True)
    gate.wait_until_reached()

    run.post("cancel")

    (host,) = server.all_of(f"{run.wait().path}/drift")
    assert (host["state"], host["complete"]) == ("unknown", False)


@pytest.mark.slow
def test_a_probe_does_not_stand_in_for_the_command_that_it_guards(server, mishaps):
    probe = {"raw": "false", "check_mode": False, "changed_when": False, "failed_when": False}
    tasks = [probe, {"shell": "true", "when": "role == 'due'"}]
    run = mishaps.run(tasks, mishaps.hosts("done", "due"), check=True)

    assert [each["state"] for each in server.all_of(f"{run.path}/drift")] == ["unknown", "unknown"]


@pytest.mark.slow
def test_a_failure_that_failed_when_passes_over_is_no_check(server, mishaps):
    task = {"file": {"path": "{{ paths[role] }}", "state": "file"}, "failed_when": False}
    paths = {"has": "/etc/passwd", "lacks": "/no/such"}
    run = mishaps.run([task], mishaps.hosts(*paths), check=True, extra_vars={"paths": paths})
    if run["ansible_version"].startswith(("2.16", "2.17", "2.18")):
        pytest.skip("This Ansible leaves no trace of the failure.")

    assert [each["state"] for each in server.all_of(f"{run.path}/drift")] == ["in_sync", "unknown"]


@pytest.mark.slow
def test_each_diff_of_a_loop_has_its_own_heading(server, mishaps):
    task = {"file": {"path": "/no/{{ item }}", "state": "directory"}, "loop": ["a", "b"]}
    run = mishaps.run([task], mishaps.hosts("looped"), check=True, diff=True)

    page = server.get(f"{server.url}{run.path}/drift").text

    assert page.count('<span class="place">--- before') == 2
