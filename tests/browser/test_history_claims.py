"""The history's pages on runs that are easy to misread, at both widths."""

import csv
import io
import platform
import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, press
from tests.support.mishaps import Mishaps
from tests.support.requests import local_hosts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mishaps(server):
    return Mishaps.of(server)


@pytest.fixture(scope="module")
def crowd(server):
    """Two dry runs on 120 hosts. In the second, the last two by name change and fail."""
    tag = uuid.uuid4().hex[:8]
    names = [f"crowd-{tag}-{number:03}" for number in range(120)]
    task = {
        "name": "Look",
        "debug": {"msg": "{{ day }}"},
        "changed_when": f"day == 'today' and inventory_hostname == '{names[-2]}'",
        "failed_when": f"day == 'today' and inventory_hostname == '{names[-1]}'",
    }
    request = {"hosts": "all", "tasks": [task], "inventory": names, "name": names[0], "check": True}
    server.run(**request, extra_vars={"day": "yesterday"})
    return server.run(**request, extra_vars={"day": "today"}), *names[-2:]


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_drift_says_what_was_not_checked_and_why(any_page, mishaps):
    page = any_page
    page.goto(mishaps.audit.path)
    expect(
        page.get_by_text("1 could be checked only in part, 6 could not be checked")
    ).to_be_visible()
    follow(page, "See the drift")

    for role, text in {
        "gone": "the host was unreachable",
        "ignored": "it failed",
        "shell": "Ansible skips it in a dry run",
        "forced": "changed for real",
    }.items():
        expect(page.get_by_role("region", name=mishaps.host(role))).to_contain_text("unknown")
        expect(page.get_by_role("region", name=mishaps.host(role))).to_contain_text(text)
    check_fits(page)


def test_a_dry_run_that_checked_nothing_does_not_say_that_nothing_would_change(any_page, server):
    run = server.run(
        module="shell", args="true", hosts="all", inventory=local_hosts("a"), check=True
    )

    any_page.goto(run.path)

    expect(any_page.get_by_text("could not be checked")).to_be_visible()
    expect(any_page.get_by_text("No host would change")).to_have_count(0)


def test_of_many_hosts_drift_and_compare_open_on_those_that_matter(any_page, crowd):
    page, (run, changed, failed) = any_page, crowd

    page.goto(f"{run.path}/drift")
    expect(page.locator(".entry").first).to_contain_text(changed)
    expect(page.locator(".entry").nth(1)).to_contain_text(failed)

    page.goto(f"{run.path}/compare")
    expect(page.locator(".difference").first).to_contain_text(failed)
    expect(page.locator(".difference").nth(1)).to_contain_text(changed)
    check_fits(page)


def test_a_broken_host_is_still_failing_and_its_page_says_why(any_page, mishaps):
    page, run, name = any_page, mishaps.broken, mishaps.host("broken")
    page.goto("/hosts")
    field(page, "Name").fill(f" {name} ")
    field(page, "Only failing").check()
    press(page, "Filter")
    expect(page.get_by_role("rowheader")).to_have_text([name])
    check_fits(page)

    follow(page, name)

    expect(page.locator("dt:text('Last failure') + dd")).to_contain_text(f"#{run['id']}")
    expect(page.get_by_text("check mode: nothing was changed")).to_have_count(1)
    expect(page.locator(".entry", has_text="Start").last).to_contain_text("the port is taken 1 2")
    check_fits(page)


def test_compare_and_trends_pass_over_a_limited_run(any_page, mishaps):
    page, nightly = any_page, mishaps.nightly
    page.goto(f"{nightly.bad.path}/compare")
    expect(page).to_have_url(re.compile(f"/compare/{nightly.good['id']}$"))
    expect(page.locator(".difference .added", has_text="12:00:00 2021")).to_have_count(3)
    check_fits(page)

    page.goto(f"{nightly.bad.path}/compare/{nightly.limited['id']}")
    expect(page.get_by_text("did not include")).to_contain_text(mishaps.host("x-guarded"))
    check_fits(page)

    page.goto(f"/trends?name={nightly.name}")
    flaky = page.get_by_role("region", name="on and off")
    expect(flaky.get_by_role("rowheader")).to_have_text(["Guard", "Migrate"])
    check_fits(page)


def test_a_hit_opens_the_host_that_printed_the_word_at_that_word(any_page, mishaps):
    page, word = any_page, mishaps.search.word
    page.goto("/runs")
    field(page, "Search").fill(f" {word} ")
    field(page, "Host").fill(f" {mishaps.host('printer')} ")
    press(page, "Filter")
    expect(page.locator("tbody mark")).to_have_text([word])
    check_fits(page)

    follow(page, f"Query on {mishaps.host('printer')}")

    expect(page.get_by_role("dialog")).to_contain_text(mishaps.host("printer"))
    expect(page.get_by_role("dialog").locator("mark").first).to_be_in_viewport()


def test_a_hit_in_the_log_opens_the_log_there(any_page, server):
    page, pattern = any_page, f"nobody{uuid.uuid4().hex}"
    talk = {"hosts": "localhost", "gather_facts": False}
    talk["tasks"] = [{"debug": {"msg": "{{ range(200) | list }}"}}]
    server.run(plays=[talk, {"name": "Unmatched", "hosts": pattern}, talk])
    page.goto(f"/runs?q=ignoring:+{pattern}")

    follow(page, "In the log")

    expect(page.locator("mark", has_text=pattern).first).to_be_in_viewport()


def test_which_hosts_run_which_kernel(any_page, mishaps):
    page, kernel = any_page, platform.release()
    assert mishaps.fleet.filtered["status"] == "successful"
    fleet = [mishaps.host(f"fleet-{each}") for each in ("bare", "one", "two")]
    page.goto("/hosts?q=fleet-")

    follow(page, "kernel")
    expect(page.get_by_role("rowheader")).to_have_text(fleet)
    counts = page.get_by_role("region", name="Hosts by kernel")
    expect(counts.get_by_role("listitem")).to_have_text([f"{kernel} 2", "Not known 1"])
    follow(page, kernel)
    expect(page.get_by_role("rowheader")).to_have_text(fleet[1:])
    field(page, "Facts to show").fill("kernel, python.version.major")
    field(page, "With the fact").fill(" system = Linux ")
    press(page, "Filter")
    expect(page.locator("td[data-label='python.version.major']")).to_have_text(["3", "3"])
    expect(page.get_by_role("link", name="Remove the filter")).to_have_count(2)
    check_fits(page)
    check_accessibility(page)

    with page.expect_download() as started:
        follow(page, "Download CSV")
    text = started.value.path().read_text("utf-8-sig")
    rows = [(row["name"], row["kernel"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [(name, kernel) for name in fleet[1:]]


def test_a_filter_without_a_value_is_explained_and_kept(any_page, visit, mishaps):
    visit.tolerate("status of 422")
    any_page.goto(f"/hosts?q={mishaps.tag}")
    field(any_page, "With the fact").fill("Debian")

    press(any_page, "Filter")

    expect(any_page.get_by_text("such as distribution=Debian")).to_be_visible()
    expect(field(any_page, "With the fact")).to_have_value("Debian")
    check_fits(any_page)
