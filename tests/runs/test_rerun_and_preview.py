from tests.support.client import expect
from tests.support.requests import local_hosts


def hosts_of(run):
    return sorted({each["host"] for each in run.results()})


def test_only_failed_takes_the_hosts_that_a_serial_play_never_reached(server):
    names = ["a", "b", "c:1*", "d"]
    first = server.run(
        hosts="all",
        inventory=local_hosts(*names),
        tasks=[{"fail": None, "when": "inventory_hostname == 'b' and not ansible_check_mode"}],
        serial=1,
        secret_vars={"kept": "for-the-rerun"},
    )
    assert hosts_of(first) == ["a", "b"]

    again = first.rerun(only="failed", check=True)

    assert hosts_of(again) == names[1:]
    assert (again["status"], again["rerun_of"]) == ("successful", first["id"])
    assert again["request"]["secret_vars"] == {"kept": "********"}
    assert "No host failed" in expect(again.post("rerun", only="failed"), 409)["detail"]


def test_only_failed_takes_the_hosts_of_a_run_with_no_recap(server, gate):
    common = {"gather_facts": False, "tasks": [{"debug": None}]}
    plays = [
        common | {"hosts": "done,twice"},
        common | {"hosts": "stuck", "tasks": [gate.task]},
        common | {"hosts": "later,twice"},
    ]
    first = server.start(plays=plays, inventory=local_hosts("done", "twice", "stuck", "later"))
    gate.wait_until_reached()
    expect(first.post("rerun", only="failed"), 409)
    expect(first.post("cancel"), 202)
    first.wait()
    gate.open()

    assert hosts_of(first.rerun(only="failed")) == ["later", "stuck", "twice"]


def test_only_failed_takes_the_hosts_that_max_fail_percentage_stopped(server):
    first = server.run(
        hosts="all",
        inventory=local_hosts("a", "b"),
        tasks=[{"fail": None, "when": "inventory_hostname == 'a'"}, {"debug": None}],
        max_fail_percentage=10,
    )

    assert first.rerun(only="failed")["request"]["limit"] == ["a", "b"]


def test_a_limit_may_be_longer_than_a_command_line_allows(server):
    names = [f"{number}{'x' * 240}" for number in range(600)]
    body = {"module": "ping", "hosts": "all", "inventory": [*names, "left-out"], "limit": names}

    assert expect(server.post("/runs/preview", json=body), 200)["hosts"] == names


def test_a_preview_lists_hosts_and_tasks_and_runs_nothing(server, tmp_path):
    tasks = [
        {"name": "Touch", "command": f"touch {tmp_path}/ran"},
        {"block": [{"ping": None}], "always": [{"name": "Tidy", "debug": None}]},
        {"name": "Left out", "debug": None, "tags": "slow"},
    ]
    body = {"hosts": "all", "tasks": tasks, "inventory": local_hosts("a", "b", "c")}

    preview = server.post("/runs/preview", json=body | {"limit": "!b", "skip_tags": "slow"})

    found = expect(preview, 200)
    assert (found["hosts"], found["tasks"]) == (["a", "c"], ["Touch", "ping", "Tidy"])
    assert not (tmp_path / "ran").exists()
    assert "no_such" in server.refusal("/runs/preview", module="no_such", hosts="localhost")[""]
