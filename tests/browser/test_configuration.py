import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, press
from tests.support.configuration import MASK, PING, Configured, unique


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.mark.slow
def test_from_a_url_to_managed_things_and_a_bad_file(any_page, server, tmp_path):
    page, n = any_page, unique()
    document = {
        "templates": {n: {"run": PING, "webhook": {"secret": MASK}}},
        "schedules": {n: {"template": n, "cron": "@yearly"}},
    }
    project = Configured(server, tmp_path, document, config=None)
    page.goto(f"{project.path}/playbooks")
    page.get_by_role("link", name="use it as the configuration file").click()
    press(page, "Save")
    expect(page.locator("#config")).to_contain_text(f"templates.{n}.webhook.secret: Supply this")

    page.get_by_role("link", name="Edit").click()
    page.get_by_text("Secrets for the configuration file").click()
    page.get_by_label("Secrets", exact=True).fill(f"templates.{n}.webhook.secret=s3cret")
    press(page, "Save")
    page.locator("#config").get_by_role("link", name=n).last.click()
    expect(page.locator("#managed")).to_contain_text(project.name)
    expect(page.get_by_label("Description")).to_be_disabled()
    expect(page.get_by_label("Module", exact=True)).to_be_disabled()
    expect(page.get_by_role("button", name="Save")).to_have_count(0)
    check_accessibility(page)
    check_fits(page)

    page.goto(f"/schedules?q={n}")
    row = page.get_by_role("row").filter(has_text=f"from {project.name}")
    expect(row.get_by_role("link", name="View")).to_be_visible()
    expect(row.get_by_role("button")).to_have_text(["Pause"])

    page.goto(f"{project.path}/edit")
    press(page, "Save")
    page.wait_for_url("**/playbooks")
    assert project.read()["config_secrets"] == {f"templates.{n}.webhook.secret": MASK}

    project.push("<b>templates: {}\nschedules: 3\n")
    press(page, "Sync")
    expect(page.locator("#config .error")).to_contain_text("Line 1, <b>templates: Unknown key.")
    check_accessibility(page)
    check_fits(page)
    page.goto("/")
    notice = page.get_by_label("Configuration files that were not applied")
    expect(notice).to_contain_text(project.name)
    check_fits(page)
    server.delete(project.path)
