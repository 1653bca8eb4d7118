"""Lists and forms with the longest names, at both widths."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, press
from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.users import new_token

LISTS = ["credentials", "projects", "inventories", "templates", "schedules", "notifications"]


@pytest.fixture(scope="module")
def long_name(server):
    """One thing of each kind has this name, and they use each other."""
    name = unique("W" * 90)
    server.save(f"/credentials/{name}", username=name, password="a-stored-secret")
    server.save(f"/projects/{name}", git_url=f"file:///{name}.git", ref=name)
    server.save(f"/inventories/{name}", inventory={name[-60:]: {"hosts": [name]}}, credential=name)
    run = DO_NOTHING | {"inventory": name, "credential": name}
    server.save(f"/templates/{name}", run=run, description=name, webhook={"secret": "s"})
    for _ in range(11):
        new_template(server, DO_NOTHING | {"credential": name})
    server.save(f"/schedules/{name}", template=name, cron="@yearly")
    server.save(f"/notifications/{name}", url=f"{server.url}/never-sent", templates=[name])
    server.save(f"/users/{name}", role="operator")
    new_token(server, name, name=name, templates=[name]).close()
    return name


@pytest.mark.slow
def test_long_names_leave_every_page_within_the_screen(any_page, long_name):
    page = any_page
    lists = [f"{kind}?q={long_name}" for kind in (*LISTS, "users")]
    forms = [f"{kind}/{long_name}/edit" for kind in (*LISTS, "users")]
    others = ["templates/{}/launch", "templates/{}/copy", "inventories/{}/hosts", "audit"]
    others += ["users/{}/tokens/new", "runs/new?inventory={}", "projects/{}/playbooks"]

    for address in (*lists, *forms, *(each.format(long_name) for each in others)):
        page.goto(address)
        check_fits(page)


def test_what_uses_a_thing_is_named_in_words(any_page, long_name):
    page = any_page
    page.goto(f"credentials?q={long_name}")
    press(page, "Delete")
    check_fits(page)
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#notices")).to_contain_text(f"in use by the inventory {long_name}")
    check_fits(page)

    page.goto(f"credentials/{long_name}/edit")
    expect(page.locator(".heading")).to_contain_text("and 3 more")
    page.get_by_role("link", name=f"the inventory {long_name}").click()
    page.wait_for_url(f"inventories/{long_name}/edit")


def test_a_search_or_a_filter_ignores_spaces_around_it(any_page, long_name):
    page = any_page
    page.goto("templates")
    page.get_by_role("searchbox").fill(f"  {long_name[-12:].lower()} ")
    press(page, "Search")
    expect(page.get_by_role("rowheader")).to_have_text([long_name])
    check_accessibility(page)

    page.goto("audit")
    field(page, "User").fill(" admin ")
    press(page, "Filter")
    page.wait_for_url(lambda url: "admin" in url)
    expect(page.locator("tbody tr").first).to_contain_text("admin")


def test_required_questions_are_marked_and_checkboxes_are_square(any_page, server):
    page, choices = any_page, {"type": "choices", "choices": ["a", "b"]}
    survey = [{"name": "code", "required": True}, {"name": "note"}]
    survey += [{"name": "parts", "required": True} | choices, {"name": "extras"} | choices]
    page.goto(f"templates/{new_template(server, survey=survey)}/launch")

    marked = page.locator(".field > :first-child").evaluate_all(
        """(labels) => labels.filter((each) => getComputedStyle(each, "::after").content != "none")
        .map((each) => each.textContent)"""
    )
    roundness = page.get_by_role("checkbox").first.evaluate(
        "(box) => parseFloat(getComputedStyle(box).borderRadius) / box.offsetWidth"
    )

    assert marked == ["code", "parts"]
    assert roundness < 0.2
