import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits
from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.receiver import Receiver
from tests.support.waiting import wait_for


def test_a_schedule_is_made_with_its_survey_and_shows_its_next_times(server, page):
    survey = [{"name": "code", "default": "007"}, {"name": "token", "type": "secret"}]
    template, name = new_template(server, survey=survey), unique("new-year")
    page.goto("schedules/new")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Template").select_option(template)
    page.get_by_label("token").fill("a-secret")
    page.get_by_label("Cron expression", exact=True).fill("30 2 29 2 *")
    page.get_by_label("Time zone").fill("Europe/Berlin")

    expect(page.locator("#times li").filter(has_text="02:30 CET")).to_have_count(5)
    check_accessibility(page)
    page.get_by_role("button", name="Save").click()
    row = page.get_by_role("row").filter(has_text=name)
    row.get_by_role("button", name="Pause").click()
    expect(row).to_contain_text("paused")
    row.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text(f"Saved the schedule {name}")).to_be_visible()

    saved = server.get(f"/schedules/{name}").json()
    assert (saved["extra_vars"], saved["enabled"]) == ({"token": "********"}, False)


@pytest.mark.slow
def test_a_notification_is_made_and_tested(server, any_page):
    page = any_page
    template, name = new_template(server), unique("tell")
    with Receiver() as receiver:
        page.goto("notifications/new")
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("URL", exact=True).fill(f"{receiver.url}/private-path")
        page.get_by_label(template).check()
        page.get_by_label("A dry run finds new drift").check()
        check_fits(page)
        page.get_by_role("button", name="Save").click()
        row = page.get_by_role("row").filter(has_text=name)
        expect(row).to_contain_text("failed, error, timeout, drifted")
        check_fits(page)

        row.get_by_role("button", name="Test").click()
        expect(page.get_by_text(f"The test message of {name} was sent.")).to_be_visible()
        receiver.status = 404
        row.get_by_role("button", name="Test").click()
        expect(page.get_by_role("alert")).to_contain_text("The receiver answered 404.")

    row.get_by_role("link", name="Edit").click()
    expect(page.get_by_role("row").filter(has_text="A test from playdeck")).to_have_count(2)
    assert "private-path" not in page.content()
    check_accessibility(page)
    check_fits(page)


@pytest.mark.slow
def test_home_shows_a_refused_schedule_until_it_is_paused(server, any_page):
    page, template, name = any_page, new_template(server), unique("nightly")
    server.save(f"/schedules/{name}", template=template, cron="@yearly")
    survey = [{"name": "release", "required": True}]
    server.save(f"/templates/{template}", run=DO_NOTHING, survey=survey)
    server.sql("UPDATE schedules SET due_at = updated_at WHERE name = ?", name)
    wait_for(lambda: server.all_of(f"/schedules/{name}/firings"), "the schedule to fire")

    page.goto("")
    refused = page.get_by_role("region", name="Schedules that could not launch")
    expect(refused.locator("p", has_text=name)).to_contain_text("release")
    check_fits(page)
    check_accessibility(page)
    refused.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)

    server.save(f"/schedules/{name}", template=template, cron="@yearly", enabled=False)
    page.goto("")
    expect(page.get_by_role("link", name=name)).to_have_count(0)
