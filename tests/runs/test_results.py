import pytest

from tests.support.client import expect
from tests.support.machine import PLAYBOOKS, free_port
from tests.support.requests import local_hosts


@pytest.fixture(scope="module")
def run(server):
    away = {"hostname": "away", "ip": "127.0.0.1", "port": free_port()}
    return server.run(
        plays=(PLAYBOOKS / "every-status.yml").read_text(),
        inventory=[*local_hosts("good", "bad"), away],
    )


def test_outcomes_sort_every_result_by_its_own_status(server, run):
    outcomes = expect(server.get(f"{run.path}/outcomes"), 200)

    statuses = {
        outcome: {host: [each["status"] for each in results] for host, results in hosts.items()}
        for outcome, hosts in outcomes.items()
    }
    assert statuses == {
        "success": {
            "good": ["ok", "changed", "ignored", "rescued", "ok", "ok"],
            "bad": ["ok", "changed", "ignored", "rescued", "ok", "ok"],
            "away": ["ignored"],
        },
        "failed": {"bad": ["failed"]},
        "unreachable": {"away": ["unreachable"]},
        "skipped": {"good": ["skipped"]},
    }
    assert outcomes["failed"]["bad"] == run.results(status="failed")


def test_a_failed_host_wins_over_an_unreachable_one(run):
    assert run.outcome == ("failed", "hosts_failed")
    assert run["message"].startswith('bad failed at "Fail on one host": not this one. Before that')
    counts = {"ok": 5, "changed": 1, "failed": 1, "unreachable": 0, "skipped": 0}
    assert run["recap"]["bad"] == counts | {"rescued": 1, "ignored": 1}


def test_results_are_filtered_and_paged(run):
    assert run.results(per_page=3) == run.results()
    (loop,) = run.results(host="good", task="Loop")
    assert [each["item"] for each in loop["result"]["results"]] == [1, 2]
    assert [each["item"] for each in run.events("item") if each["host"] == "good"] == [1, 2]


def test_the_log_is_the_text_of_the_events(run):
    assert run.log(color=True) == "".join(event["text"] for event in run.events())
    assert "\x1b[" in run.log(color=True)
    assert "\x1b" not in run.log() and "...ignoring" in run.log()


def test_an_unreachable_host_is_named_with_its_cause(server):
    away = {"hostname": "away", "ip": "127.0.0.1", "port": free_port()}
    run = server.run(module="ping", hosts="all", inventory=[away])

    assert (*run.outcome, run["rc"]) == ("failed", "hosts_unreachable", 4)
    assert run["message"].startswith("away could not be reached")
    assert "Connection refused" in run["message"]


def test_a_loops_failed_items_say_so(server):
    fails_once = {"command": "test {{ item }} = fine", "loop": ["fine", "broken", "fine"]}

    (result,) = server.run(hosts="localhost", tasks=[fails_once]).results()

    assert [bool(each.get("failed")) for each in result["result"]["results"]] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("is_dry", [True, False])
def test_a_result_says_whether_its_task_ran_in_check_mode(server, is_dry):
    say, opposite = {"debug": {"msg": "hello"}}, "{{ not ansible_check_mode }}"
    tasks = [
        say,
        say | {"check_mode": True},
        say | {"check_mode": "no"},
        {"block": [say], "check_mode": not is_dry},
        say | {"check_mode": opposite},
        say | {"check_mode": opposite, "loop": [1, 2]},
        say | {"check_mode": "{{ item }}", "loop": [False, True]},
    ]

    run = server.run(hosts="localhost", tasks=tasks, check=is_dry)

    modes = [each["check_mode"] for each in run.results()]
    assert modes == [is_dry, True, False, not is_dry, not is_dry, not is_dry, False]
