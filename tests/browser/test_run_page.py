"""Reading a run that has ended."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visit, check_accessibility, field, follow_folded, open_run, press
from tests.support.demo import deployment
from tests.support.requests import local_hosts
from tests.support.wide_run import store_wide_run

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def page(browser, server):
    visit = Visit(browser, server.url).sign_in(server)
    yield visit.page
    visit.close()


@pytest.fixture(scope="module")
def deploy(server, tmp_path_factory):
    return server.run(**deployment(tmp_path_factory.mktemp("deploy")))


def test_a_failed_run_opens_with_what_failed_where_and_why(page, deploy):
    open_run(page, deploy["id"])
    failures = page.get_by_role("region", name="What failed")
    expect(failures).to_contain_text("Check the health failed on web3")
    expect(failures).to_contain_text("503 Service Unavailable")
    check_accessibility(page)

    failures.get_by_role("link", name="web3").click()
    result = page.get_by_role("dialog")
    expect(result).to_contain_text("Exit code22")
    expect(result.locator("h3:text-is('stderr') + pre")).to_contain_text("GET /health: 503")
    check_accessibility(page)

    result.get_by_role("link", name="Show in the log").click()
    expect(result).to_be_hidden()
    expect(page.locator(".line", has_text="fatal: [web3]")).to_be_in_viewport()


def test_the_grid_has_every_result_and_a_cell_opens_its_own(page, deploy):
    open_run(page, deploy["id"], "grid")
    cells = page.locator("[data-seq]").evaluate_all("cells => cells.map(cell => cell.ariaLabel)")
    assert sorted(cells) == sorted(
        f"{each['task']} on {each['host']}: {each['status']}" for each in deploy.results()
    )

    page.get_by_role("gridcell", name="Write the configuration on web2").click()
    expect(page.locator(".diff .removed")).to_have_text(["-release = 1.4.1"])
    expect(page.locator(".diff .added")).to_have_text(["+release = 1.4.2"])
    page.reload()  # The address is a link to the result.
    expect(page.get_by_role("dialog")).to_contain_text("changed on web2")
    press(page, "Close")

    field(page, "Results to show").select_option(label="Failures")
    expect(page.get_by_role("gridcell")).to_have_count(1)
    field(page, "Results to show").select_option(label="All results")


def test_the_grid_works_by_keyboard(page, deploy):
    open_run(page, deploy["id"], "grid")
    page.get_by_role("grid").focus()
    for key in ("Home", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)

    result = page.get_by_role("dialog")
    expect(result).to_contain_text("List the services")
    expect(result).to_contain_text("on web1")
    expect(result.locator(".item > summary")).to_have_text(["ok app", "ok worker"])
    with page.expect_download() as download:
        result.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_text())["items"][0]["task"] == "List the services"
    page.keyboard.press("Escape")
    expect(page.get_by_role("grid")).to_be_focused()


def test_the_log_has_colours_folds_and_links_to_lines(page, deploy):
    lines = deploy.log().splitlines()
    number = lines.index("changed: [web1]") + 1
    open_run(page, deploy["id"], f"L{number}")
    marked = page.locator(".line.marked")
    expect(marked).to_have_text("changed: [web1]")
    expect(marked).to_be_in_viewport()
    expect(marked.locator("span")).to_have_attribute("data-colour", "3")
    check_accessibility(page)

    press(page, "Fold all")
    expect(page.locator(".line", has_text="[web1]")).to_have_count(0)
    press(page, "Fold TASK [Pause the backups]")
    expect(page.locator(".line", has_text="[web1]")).to_have_text(["skipping: [web1]"])
    field(page, "Search the log").fill("FATAL")
    expect(marked).to_contain_text("fatal: [web3]")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert download.value.path().read_text().splitlines() == lines


def test_timing_ranks_hosts_by_the_time_they_took(page, deploy):
    seconds = {}
    for each in deploy.results():
        seconds[each["host"]] = seconds.get(each["host"], 0) + each["duration"]

    open_run(page, deploy["id"], "timing")

    hosts = page.get_by_role("list", name="Hosts, slowest first").get_by_role("listitem")
    shown = [seconds[text.split()[0]] for text in hosts.all_inner_texts()]
    assert shown == sorted(seconds.values(), reverse=True)
    expect(page.get_by_role("list", name="Tasks").get_by_role("listitem")).to_have_count(6)
    check_accessibility(page)


def test_run_on_failed_hosts_starts_a_run_of_those_alone(page, deploy):
    open_run(page, deploy["id"])
    press(page, "Run on failed hosts")

    expect(page.locator(".about")).to_contain_text(f"again after #{deploy['id']}")
    expect(page.locator("#status")).to_have_text("failed")
    expect(page.get_by_role("columnheader")).to_have_text(["Task", "web3"])


def test_hosts_with_the_same_output_are_grouped_and_output_stays_text(page, server):
    link = r"\033]8;;http://127.0.0.1/\007click\033]8;;\007"
    odd = f"printf '{MARKUP} {link}'"
    run = server.run(
        name=MARKUP,
        module="shell",
        args=f"test {{{{ inventory_hostname }}}} = b && {odd} || echo same",
        hosts="all",
        inventory=local_hosts("a", "b", "c"),
    )

    open_run(page, run["id"])
    groups = page.locator(".group")
    expect(groups.locator("pre")).to_have_text([f"{MARKUP} click", "same"])
    expect(groups.first).to_contain_text("differs from most")
    expect(groups.last).to_contain_text("2 hosts")
    check_accessibility(page)

    groups.first.get_by_role("link", name="b").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{MARKUP} click")
    page.get_by_role("link", name="Show in the log").click()
    expect(page.locator(".log")).to_contain_text(f"{MARKUP} click")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator("main img, main b, main a[href^=http]")).to_have_count(0)


def test_all_of_a_long_log_can_be_reached_and_searched(page, server):
    one_long_line = "seq -s , 200000 230000"
    run = server.run(module="shell", args=f"{one_long_line}; seq 100000", hosts="localhost")
    open_run(page, run["id"], "log")

    field(page, "Search the log").fill("229998,229999")
    expect(page.locator(".line.marked")).to_contain_text("229998")
    field(page, "Search the log").fill("8765")
    expect(page.locator("output")).to_have_text("1 of 23")
    press(page, "Previous match")
    expect(page.locator(".line.marked")).to_have_text("98765")
    expect(page.locator(".line.marked")).to_be_in_viewport()

    page.locator(".log").press("End")
    expect(page.locator(".line", has_text="PLAY RECAP")).to_be_in_viewport()
    assert page.locator(".line").count() < 100


@pytest.mark.slow
def test_the_far_corner_of_a_wide_grid_can_be_reached(page, server):
    open_run(page, store_wide_run(server, hosts=200, tasks=40), "grid")
    assert page.get_by_role("gridcell").count() < 1000

    page.get_by_role("grid").evaluate("grid => grid.scrollTo(1e6, 1e6)")
    page.get_by_role("gridcell", name="Step 40 on host200").click()
    expect(page.get_by_role("dialog")).to_contain_text("changed on host200")
    press(page, "Close")
    field(page, "Find hosts").fill("host137")
    expect(page.get_by_role("columnheader")).to_have_text(["Task", "host137"])


def test_a_run_that_could_not_start_says_why_and_can_be_deleted(page, server):
    run = server.run(hosts="localhost", tasks=[{"no_such_module": {}}])
    open_run(page, run["id"])
    expect(page.locator("#run-outcome")).to_contain_text("no_such_module")
    expect(page.locator(".log")).to_contain_text("no_such_module")

    page.get_by_role("link", name="Request").click()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator("#notices")).to_have_text(f"Deleted run {run['id']}.")
    assert server.get(run.path).status_code == 404


@pytest.mark.slow
@pytest.mark.slow
def test_it_is_usable_dark_and_at_phone_width(new_visit, server, deploy):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    page = new_visit(server.url, **phone).sign_in(server).page
    run = f"runs/{deploy['id']}"
    for path in ("", "runs", "runs/new", f"{run}#log", f"{run}#request", f"{run}#grid"):
        page.goto(path)
        if "#" in path:
            page.wait_for_selector("[data-drawn=all]")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        check_accessibility(page)

    press(page, "Menu")
    follow_folded(page, "Inventories")
    expect(page.get_by_role("heading", level=1)).to_have_text("Inventories")
