"""A run's message names the failure that ended a host, and its cause."""

import pytest

from tests.support.requests import local_hosts
from webapp.common.causes import cause_of


def play(*tasks, hosts="all"):
    return {"hosts": hosts, "gather_facts": False, "tasks": list(tasks)}


def fails(name, **more):
    return {"name": name, "fail": {"msg": f"because of {name}"}} | more


def test_a_rescue_is_a_success_that_names_the_hosts(server):
    rescued = {"block": [fails("try")], "rescue": [{"debug": None}]}

    run = server.run(plays=[play(rescued)], inventory=local_hosts("web[01:22]"))

    assert run["status"] == "successful"
    assert run["message"].startswith("The playbook rescued a failure on web01, web02, ")
    assert run["message"].endswith("web20 and 2 more.")


def test_a_cleared_failure_is_not_blamed_for_a_later_one(server):
    first = play(fails("first", when="inventory_hostname != 'c'"), {"meta": "clear_host_errors"})
    second = play({"block": [fails("second")], "always": [fails("clean-up")]}, hosts="b")

    run = server.run(plays=[first, second], inventory=local_hosts("a", "b", "c"))

    assert run.outcome == ("failed", "hosts_failed")
    assert run["message"] == 'b failed at "second": because of second'


def test_the_earliest_failure_is_named_and_others_are_not_passed_off_as_it(server):
    tasks = fails("first", when="inventory_hostname == 'c'"), fails("second")

    run = server.run(plays=[play(*tasks)], inventory=local_hosts("a", "c"))

    others = "(and 1 more host, not all at this task)"
    assert run["message"] == f'c failed at "first": because of first {others}'


def test_a_host_that_was_rescued_and_later_cleared_is_named_for_both(server):
    rescued = {"block": [fails("try")], "rescue": [{"debug": None}]}
    tasks = (
        rescued,
        fails("really", when="inventory_hostname == 'a'"),
        {"meta": "clear_host_errors"},
    )

    run = server.run(plays=[play(*tasks)], inventory=local_hosts("a", "b"))

    assert run["message"] == "The playbook cleared a failure on a, and rescued a failure on a, b."


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"include_tasks": "missing.yml"}, "missing.yml"),
        ({"include_role": {"name": "missing_role"}}, "missing_role"),
        ({"raw": "echo 91% full", "failed_when": True}, "`failed_when` was true. 91% full"),
        (
            {"raw": "echo starting", "until": "false", "retries": 2, "delay": 0},
            "tried 2 times. starting",
        ),
        ({"raw": "true", "until": "false", "retries": 1, "delay": 0}, "`until` was not met"),
        ({"raw": "exit {{ item }}", "loop": [0, 3]}, "(item=3) non-zero"),
    ],
)
def test_the_message_has_the_real_cause(server, task, cause):
    run = server.run(hosts="localhost", tasks=[task])

    assert run.outcome == ("failed", "hosts_failed")
    assert cause in run["message"]


def test_a_programs_last_words_are_kept_and_noise_is_not():
    long = {"msg": "non-zero return code", "stderr": "compiling\n" * 500 + "disk full"}
    warned = {"stdout": "no such table", "stderr": "WARNING: this is deprecated"}
    ssh = {"msg": "Warning: Permanently added 'a' to the list.\r\nPermission denied."}

    assert cause_of(long).endswith("disk full")
    assert "no such table" in cause_of(warned)
    assert cause_of(ssh) == "Permission denied."
