from playwright.sync_api import expect

from tests.support.browser import check_accessibility
from tests.support.buttons import new_template, unique
from tests.support.receiver import Receiver


def test_a_schedule_is_made_with_its_survey_and_shows_its_next_times(server, page):
    survey = [{"name": "code", "default": "007"}, {"name": "token", "type": "secret"}]
    template, name = new_template(server, survey=survey), unique("new-year")
    page.goto("schedules/new")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Template").select_option(template)
    page.get_by_label("token").fill("a-secret")
    page.get_by_label("Cron expression").fill("30 2 29 2 *")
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


def test_a_notification_is_made_and_tested(server, page):
    template, name = new_template(server), unique("tell")
    with Receiver() as receiver:
        page.goto("notifications/new")
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("URL", exact=True).fill(f"{receiver.url}/private-path")
        page.get_by_label(template).check()
        page.get_by_role("button", name="Save").click()
        row = page.get_by_role("row").filter(has_text=name)

        row.get_by_role("button", name="Test").click()
        expect(page.get_by_text(f"The test message of {name} was sent.")).to_be_visible()
        receiver.status = 404
        row.get_by_role("button", name="Test").click()
        expect(page.get_by_role("alert")).to_contain_text("The receiver answered 404.")

    row.get_by_role("link", name="Edit").click()
    expect(page.get_by_role("row").filter(has_text="A test from playdeck")).to_have_count(2)
    assert "private-path" not in page.content()
    check_accessibility(page)
