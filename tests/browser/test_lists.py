"""The history, the home page and the API reference."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, field, press
from tests.support.requests import local_hosts

ZONE = "Pacific/Kiritimati"


@pytest.mark.slow
def test_the_history_keeps_its_filters_and_fills_in_live(new_visit, server):
    page = new_visit(server.url, timezone_id=ZONE, locale="en-GB").sign_in(server).page
    page.goto("runs")
    field(page, "Host").fill("filtered-host")
    field(page, "Status").select_option(label="Any failure")
    field(page, "From").fill("2020-03-02")
    press(page, "Filter")
    page.wait_for_url(
        "runs?status=failed%2Cerror%2Ctimeout&host=filtered-host&since=2020-03-01T10%3A00%3A00.000Z"
    )
    expect(field(page, "From")).to_have_value("2020-03-02")
    expect(page.get_by_text("No run matches")).to_be_visible()

    run = server.run(module="fail", hosts="all", inventory=local_hosts("filtered-host"))

    expect(page.get_by_role("rowheader")).to_contain_text([f"fail on all #{run['id']}"])
    created = datetime.fromisoformat(run["created_at"]).astimezone(ZoneInfo(ZONE))
    assert created.strftime("%H:%M:%S") in page.locator("tbody time").get_attribute("title")
    check_accessibility(page)

    page.goto("")
    check_accessibility(page)
    page.locator(f"#day-{created.date()}").click()
    expect(field(page, "To")).to_have_value(str(created.date()))
    expect(page.locator(f"#run-{run['id']}")).to_be_visible()


@pytest.mark.slow
def test_the_api_reference_has_every_route_with_its_fields(new_visit, server):
    paths = server.get(f"{server.url}/openapi.json").json()["paths"]
    page = new_visit(server.url).page
    page.goto("docs#post_runs")

    expect(page.locator(".method")).to_have_count(sum(map(len, paths.values())))
    start = page.locator("#post_runs")
    expect(start.get_by_role("row", name="wait number")).to_contain_text("Seconds to wait")
    expect(start.get_by_role("row", name="strategy")).to_contain_text("linear free mitogen")
    start.get_by_role("link", name="CredentialIn").first.click()
    expect(page.locator("#schema-CredentialIn").get_by_text("ssh_key")).to_be_visible()
    check_accessibility(page)
