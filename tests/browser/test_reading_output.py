"""Causes, differences, long names and long output on a run's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_fits, field, open_run, press
from tests.support.buttons import unique
from tests.support.requests import local_hosts

pytestmark = pytest.mark.slow

FAILURES = {
    "include": ({"include_tasks": "absent.yml"}, ["Could not find", "absent.yml"]),
    "retries": (
        {"command": "echo starting", "register": "r", "until": "false", "retries": 2, "delay": 0},
        ["It was tried 2 times.", "`until`", "starting"],
    ),
    "condition": ({"command": "echo 97%", "failed_when": True}, ["`failed_when` was true.", "97%"]),
    "warning": (
        {"shell": "echo no space left; echo WARNING: old flag >&2; exit 3"},
        ["no space left", "WARNING: old flag"],
    ),
    "loop": (
        {"assert": {"that": "item < 2"}, "loop": [1, 2]},
        ["(item=2)", "This was false: item < 2"],
    ),
}


@pytest.fixture(scope="module")
def long_output(server):
    """A run that prints a word amid much else, and that word."""
    word = unique("needle")
    # In two halves, so that the command does not hold it.
    command = f"seq 30000; printf '%s%s\\n' {word[:3]} {word[3:]}; seq 30000"
    return server.run(module="shell", args=command, hosts="localhost"), word


@pytest.mark.parametrize("kinds", [("include", "retries", "condition"), ("warning", "loop")])
def test_the_failure_box_gives_the_cause(any_page, server, kinds):
    tasks = [
        FAILURES[kind][0] | {"name": f"Try {kind}", "when": f"inventory_hostname == '{kind}'"}
        for kind in kinds
    ]
    run = server.run(hosts="all", inventory=local_hosts(*kinds), tasks=tasks)

    open_run(any_page, run["id"])
    check_fits(any_page)
    for kind in kinds:
        cause = any_page.locator(".failures > div", has_text=f"Try {kind}").locator("pre")
        for text in FAILURES[kind][1]:
            expect(cause).to_contain_text(text)


def test_a_hosts_page_keeps_stderr_after_a_long_stdout(any_page, server):
    host, command = unique("web"), "seq 5000; echo the disk is full >&2; exit 1"
    server.run(hosts="all", inventory=local_hosts(host), module="shell", args=command)

    any_page.goto(f"hosts/{host}")
    expect(any_page.locator("main pre").first).to_contain_text("the disk is full")
    check_fits(any_page)


def test_a_diff_shows_line_endings_and_a_modules_own_change(any_page, server, tmp_path):
    page, path = any_page, tmp_path / "hosts.txt"
    path.write_bytes(b"one\r\ntwo\r\n")
    path.chmod(0o644)
    tasks = [
        {"name": "Endings", "copy": {"dest": str(path), "content": "one\ntwo\n"}},
        {"name": "Mode", "file": {"path": str(path), "mode": "0600"}},
    ]
    run = server.run(hosts="localhost", tasks=tasks, check=True, diff=True)
    endings, mode = run.results()

    open_run(page, run["id"], f"result-{endings['seq']}")
    expect(page.locator("#result .removed")).to_have_text(["-one^M", "-two^M"])
    check_fits(page)
    open_run(page, run["id"], f"result-{mode['seq']}")
    expect(page.locator("#result .added")).to_have_text(["+mode: '0600'"])
    open_run(page, run["id"], "output")
    expect(page.locator("#view-output .added")).to_have_text(["+one", "+two", "+mode: '0600'"])
    check_fits(page)


@pytest.mark.parametrize("count", [2, 30])
def test_long_host_names_can_be_told_apart(any_page, server, count):
    names = [f"production-frankfurt-web-{n:02}.internal.example.com" for n in range(count)]
    run = server.run(hosts="all", inventory=local_hosts(*names), module="debug")

    open_run(any_page, run["id"], "grid")
    check_fits(any_page)
    labels = any_page.locator(".hosts span")
    for number, label in enumerate(labels.all_inner_texts()):
        assert f"{number:02}" in label
    is_cut = "each => each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight"
    assert labels.count() >= 2
    assert not labels.evaluate_all(f"all => all.some({is_cut})")


def test_copying_the_log_gives_the_lines_that_scrolled_away(any_page, server):
    page = any_page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    run = server.run(module="command", args="seq 1001 1400", hosts="localhost")
    open_run(page, run["id"], "log")

    def line(text):
        return page.locator(".line").filter(has_text=re.compile(f"^{text}$"))

    def copied():
        page.keyboard.press("Control+c")
        return page.evaluate("navigator.clipboard.readText()").splitlines()

    line(1001).click(position={"x": 84, "y": 10})
    page.locator(".log").evaluate("log => log.scrollTo(0, 2100)")
    line(1110).click(position={"x": 200, "y": 10}, modifiers=["Shift"])
    assert copied() == [str(number) for number in range(1001, 1111)]
    page.keyboard.press("Control+a")
    assert "\n".join(copied()).strip() == run.log().strip()


def test_a_search_hit_opens_the_result_at_the_word(any_page, long_output):
    page, (_, word) = any_page, long_output
    page.goto(f"runs?q={word}")
    page.locator("a[href*='#result-']").click()

    expect(page.locator("#result pre:not(.raw) mark")).to_be_in_viewport()
    expect(page.locator("#result pre:not(.raw) mark")).to_have_text(word)
    check_fits(page)
    page.get_by_role("link", name="Show in the log").click()
    expect(page.locator(".line mark")).to_be_in_viewport()


def test_a_search_hit_outside_of_any_result_opens_the_log(any_page, server):
    page, word = any_page, unique("nobody")
    tasks = [{"debug": {"msg": list(range(200))}}]
    plays = [{"hosts": each, "gather_facts": False, "tasks": tasks} for each in ("localhost", word)]
    server.run(name="A pattern with no hosts", plays=plays)

    page.goto(f"runs?q={word}")
    page.locator("a[href*='#event-']").click()
    expect(page.locator(".line.marked mark")).to_be_in_viewport()
    check_fits(page)


def test_the_logs_search_shows_a_match_deep_in_a_long_line(any_page, server):
    page = any_page
    run = server.run(module="shell", args="seq -s , 10000 14000; exit 1", hosts="localhost")
    open_run(page, run["id"], "log")

    for number in ("10650", "13999", "10002"):
        field(page, "Search the log").fill(number)
        expect(page.locator(".line.marked mark", has_text=number)).to_be_in_viewport()
        press(page, "Next match")
        expect(page.locator(".line.marked mark", has_text=number)).to_be_in_viewport()
    check_fits(page)
