"""Watching and steering a run that goes on."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, press
from tests.support.requests import Gate, local_hosts
from tests.support.waiting import wait_for


@pytest.mark.slow
def test_ten_tabs_all_follow_a_run_which_one_of_them_cancels(visit, server, gate):
    first = {"name": "First", "debug": {"msg": "hello"}}
    run = server.start(hosts="localhost", tasks=[first, gate.task])
    tabs = [visit.page, *(visit.context.new_page() for _ in range(9))]
    for tab in tabs:
        tab.goto(f"runs/{run['id']}")
        expect(tab.get_by_role("gridcell", name="First on localhost: ok")).to_be_visible()
    page = tabs[-1]
    expect(page.get_by_role("gridcell", name="gate on localhost: running")).to_be_visible()

    page.get_by_text("Cancel run").click()
    press(page, "Cancel at once")

    for tab in tabs:
        expect(tab.locator("#status")).to_have_text("canceled")
    expect(page.locator("#run-outcome")).to_have_text("Canceled by admin.")
    expect(page.get_by_role("button", name="Run again")).to_be_visible()


@pytest.mark.slow
def test_prompts_are_answered_on_the_page(page, server):
    questions = [
        {"name": "release", "prompt": "Which release?", "private": False},
        {"name": "code", "prompt": "The code?", "private": True},
    ]
    say = {"debug": {"msg": "Got {{ release }} and {{ code | length }} characters"}}
    play = {"hosts": "localhost", "gather_facts": False, "vars_prompt": questions, "tasks": [say]}
    run = server.start(plays=[play])

    page.goto("")
    page.locator("section", has_text="Waiting for someone").locator(f"#run-{run['id']}").click()
    page.get_by_role("link", name="Log", exact=True).click()
    page.get_by_label("Which release?").fill("1.4.2")
    check_accessibility(page)
    press(page, "Answer")
    expect(page.get_by_label("The code?")).to_have_attribute("type", "password")
    page.get_by_label("The code?").fill("open sesame")
    press(page, "Answer")

    expect(page.locator("#status")).to_have_text("successful")
    expect(page.locator(".line", has_text="Got 1.4.2 and 11 characters")).to_be_visible()
    assert "open sesame" not in page.content()


def test_the_log_follows_until_the_reader_scrolls_up(page, server, tmp_path, gate):
    second_gate = Gate(tmp_path, "second")
    tasks = [gate.task, {"command": "seq 300"}, second_gate.task, {"command": "seq 301 600"}]
    run = server.start(hosts="localhost", tasks=tasks)
    page.goto(f"runs/{run['id']}#log")
    gate.open()
    expect(page.locator(".line").get_by_text("300", exact=True)).to_be_in_viewport()

    page.locator(".log").evaluate("log => log.scrollTo(0, 0)")
    expect(field(page, "Follow")).not_to_be_checked()
    second_gate.open()
    page.wait_for_selector("[data-drawn=all]")
    expect(page.locator(".line", has_text="PLAY [localhost]")).to_be_in_viewport()

    field(page, "Follow").check()
    expect(page.locator(".line", has_text="PLAY RECAP")).to_be_in_viewport()


@pytest.mark.slow
def test_an_async_job_shows_its_state_after_its_run_has_ended(page, server, gate):
    job = {"name": "Slow job", "shell": f"{gate.command}; echo over", "async": 170, "poll": 0}
    run = server.start(hosts="localhost", tasks=[job])
    page.goto(f"runs/{run['id']}")

    expect(page.locator("#status")).to_have_text("successful")
    row = page.locator("#run-jobs tbody tr")
    expect(row).to_contain_text("running")
    gate.open()
    expect(row).to_contain_text("finished")
    expect(row).to_contain_text("over")


@pytest.mark.slow
def test_a_rollout_is_paused_and_resumed(server, any_page, gate):
    page, waits = any_page, gate.task | {"when": "inventory_hostname == 'a'"}
    run = server.start(tasks=[waits], hosts="all", inventory=local_hosts(*"abc"), serial=1)
    gate.wait_until_reached()
    page.goto(f"runs/{run['id']}")
    expect(page.get_by_text("Batch 1 of 3. 0 of 3 hosts are done.")).to_be_visible()

    page.get_by_text("Cancel run").click()
    check_fits(page)
    check_accessibility(page)
    press(page, "Cancel after this batch")
    press(page, "Take that back")
    page.locator("#pause-choices summary").click()
    press(page, "Pause after this batch")
    wait_for(lambda: "to pause after" in run.log())
    gate.open()

    expect(page.locator("#run-progress")).to_contain_text("Paused after batch 1 of 3, by admin.")
    press(page, "Resume")
    expect(page.locator("#status")).to_have_text("successful")
