"""A run's page says what was begun and what was not, and claims no more."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, open_run, press
from tests.support.requests import Gate, local_hosts

pytestmark = pytest.mark.slow


def play(*tasks, **keywords):
    return [{"hosts": "all", "gather_facts": False, "tasks": list(tasks)} | keywords]


def cell(page, name):
    return page.get_by_role("gridcell", name=name, exact=True)


def undone(page):
    return page.get_by_role("region", name="What was left undone")


def listed(page, run):
    page.goto("runs")
    return page.get_by_role("row").filter(has=page.locator(f"#run-{run['id']}"))


def test_a_canceled_command_is_shown_as_interrupted(any_page, server, gate):
    page = any_page
    run = server.start(module="raw", args=gate.command, hosts="localhost")
    page.goto(f"runs/{run['id']}")
    gate.wait_until_reached()
    run.post("cancel")

    expect(page.locator("#status")).to_have_text("canceled")
    expect(undone(page)).to_contain_text("was interrupted on localhost")
    expect(page.locator("#view-output")).to_have_text("The run ended before any host answered.")
    check_fits(page)
    open_run(page, run["id"], "grid")
    expect(page.locator("[role=gridcell][data-status=interrupted]")).to_have_count(1)
    check_accessibility(page)
    expect(listed(page, run)).to_contain_text("1 of 1 unfinished")


def test_a_timeout_tells_the_hosts_that_had_begun_from_those_that_had_not(any_page, server, gate):
    page, tasks = any_page, play({"name": "First", "debug": None}, gate.task)
    run = server.run(plays=tasks, inventory=local_hosts(*"abcde"), forks=2, timeout=10)

    open_run(page, run["id"])
    expect(page.locator("#status")).to_have_text("timeout")
    expect(undone(page)).to_contain_text("Wait at the gate was interrupted on a, b.")
    expect(cell(page, "Wait at the gate on b: interrupted")).to_be_attached()
    expect(cell(page, "Wait at the gate on c: no result")).to_be_attached()
    check_fits(page)
    expect(listed(page, run)).to_contain_text("5 of 5 unfinished")
    check_fits(page)


def test_after_a_lost_worker_it_is_not_known_where_a_task_ran(page, server, gate):
    run = server.start(plays=play(gate.task), inventory=local_hosts("a", "b"))
    page.goto(f"runs/{run['id']}")
    expect(cell(page, "Wait at the gate on a: running")).to_be_visible()
    server.worker_of(run).kill()

    expect(undone(page)).to_contain_text("has no result on a, b. Whether it ran there is not known")
    expect(cell(page, "Wait at the gate on b: unknown")).to_be_visible()


def test_a_canceled_run_of_200_hosts_sums_them_up(any_page, server, gate):
    page, hosts = any_page, local_hosts(*(f"web{number}" for number in range(1, 201)))
    run = server.start(plays=play(gate.task, serial=20), inventory=hosts, forks=1)
    gate.wait_until_reached()
    run.post("cancel")
    run.wait()

    open_run(page, run["id"])
    expect(undone(page)).to_contain_text("was interrupted on web1.")
    expect(undone(page)).to_contain_text("never reached 199 hosts: web2, web3")
    check_fits(page)
    expect(listed(page, run)).to_contain_text("200 of 200 unfinished")


def test_the_hosts_that_a_stopped_serial_play_never_reached_are_shown(any_page, server):
    page, task = any_page, {"name": "Break", "fail": None, "when": "inventory_hostname == 'b'"}
    run = server.run(plays=play(task, serial=1), inventory=local_hosts(*"abcd"))

    open_run(page, run["id"])
    expect(undone(page)).to_have_text("The run never reached 2 hosts: c, d.")
    expect(page.get_by_role("columnheader")).to_have_text(["Task", *"abcd"])
    check_fits(page)
    expect(listed(page, run).get_by_text("1 of 4 failed, 2 unfinished")).to_be_visible()
    check_fits(page)


def test_hosts_that_a_playbook_leaves_out_itself_are_not_called_unfinished(page, server):
    tasks = [
        {"meta": "end_host", "when": "inventory_hostname == 'a'"},
        {"debug": None, "run_once": True},
        {"block": [{"fail": None}], "rescue": [{"debug": None}]},
        {"fail": None, "when": "inventory_hostname == 'b'"},
    ]
    run = server.run(plays=play(*tasks), inventory=local_hosts(*"abc"))

    open_run(page, run["id"])
    expect(undone(page)).to_have_count(0)
    expect(listed(page, run).locator("td.number").first).to_have_text("1 of 3 failed")


def test_with_the_free_strategy_each_host_runs_its_own_task(any_page, server, tmp_path):
    page, gates = any_page, {"a": Gate(tmp_path, "a"), "b": Gate(tmp_path, "b")}
    tasks = [
        gate.task | {"name": f"Hold {host}", "when": f"inventory_hostname == '{host}'"}
        for host, gate in gates.items()
    ]
    run = server.start(plays=play(*tasks, strategy="free"), inventory=local_hosts(*gates))
    page.goto(f"runs/{run['id']}")

    expect(cell(page, "Hold a on a: running")).to_be_visible()
    expect(cell(page, "Hold b on b: running")).to_be_visible()
    expect(cell(page, "Hold b on a: no result")).to_be_attached()
    check_fits(page)
    gates["a"].open()
    expect(cell(page, "Hold b on a: skipped")).to_be_visible()
    run.post("cancel")
    expect(undone(page)).to_contain_text("Hold b was interrupted on b.")


@pytest.mark.parametrize("kind", ["rescue", "handler", "run_once"])
def test_a_task_runs_only_on_the_hosts_that_it_is_for(page, server, gate, kind):
    only_a = {"when": "inventory_hostname == 'a'"}
    notice = {"debug": None, "changed_when": True, "notify": gate.task["name"]}
    plays = {
        "rescue": play({"block": [{"fail": None} | only_a], "rescue": [gate.task]}),
        "handler": play(notice | only_a, handlers=[gate.task]),
        "run_once": play(gate.task | {"run_once": True}),
    }
    run = server.start(plays=plays[kind], inventory=local_hosts("a", "b"))
    page.goto(f"runs/{run['id']}")

    expect(cell(page, "Wait at the gate on a: running")).to_be_visible()
    expect(cell(page, "Wait at the gate on b: no result")).to_be_attached()
    gate.open()


def test_a_prompt_takes_the_focus_one_answer_and_explains_a_mismatch(any_page, server):
    page = any_page
    asked = [{"name": "code", "prompt": "Code", "confirm": True}]
    tasks = play({"debug": {"msg": "{{ code | length }}"}}, vars_prompt=asked, hosts="localhost")
    run = server.start(plays=tasks)
    page.goto(f"runs/{run['id']}")

    expect(field(page, "Code:")).to_be_focused()
    page.keyboard.type("first try")
    page.get_by_role("button", name="Answer").dblclick()
    expect(field(page, "confirm Code:")).to_be_focused()
    expect(page.locator("#notices")).to_be_empty()
    page.keyboard.type("a slip")
    press(page, "Answer")
    expect(page.locator("#run-prompt")).to_contain_text("The two answers did not match.")
    check_fits(page)
    for label in ("Code:", "confirm Code:"):
        expect(field(page, label)).to_be_focused()
        page.keyboard.type("second try\n")

    expect(page.locator("#status")).to_have_text("successful")
    assert run.returned("msg") in (["10"], [10])
