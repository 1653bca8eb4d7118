"""What is typed into a form is not lost, and not sent twice."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PASSWORD, check_fits, field, press
from tests.support.buttons import unique
from tests.support.client import Client


def sign_in_here(page):
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


@pytest.mark.slow
def test_back_brings_the_text_and_the_added_questions_but_no_secret(any_page):
    page = any_page
    page.goto("templates/new")
    field(page, "Several tasks").check()
    field(page, "Tasks").fill("- ping:")
    press(page, "Add a question")
    field(page, "Variable").fill("release")
    page.get_by_text("Variables and other options").click()
    field(page, "Secret variables").fill("token: not-for-the-history")

    page.get_by_role("link", name="Cancel").click()
    page.wait_for_url("templates")
    page.go_back()

    expect(field(page, "Tasks")).to_be_visible()
    expect(field(page, "Tasks")).to_have_value("- ping:")
    expect(field(page, "Variable")).to_have_value("release")
    expect(field(page, "Secret variables")).to_have_value("")
    expect(page.locator("#notices")).to_contain_text("not its passwords, secrets and files")
    assert "not-for-the-history" not in page.evaluate("JSON.stringify(history.state)")


@pytest.mark.slow
def test_back_from_a_run_shows_the_form_that_started_it(any_page):
    page = any_page
    page.goto("runs/new")
    field(page, "Module").fill("debug")
    field(page, "Arguments").fill("msg=again")
    press(page, "Run")
    page.wait_for_selector("[data-drawn]")

    page.go_back()

    expect(field(page, "Arguments")).to_have_value("msg=again")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_enabled()


@pytest.mark.slow
def test_a_form_outlives_its_sign_in(any_page, server):
    page, name = any_page, unique("login")
    page.goto("credentials/new")
    field(page, "Name").fill(name)
    field(page, "Password").fill("typed-once")
    page.context.clear_cookies()

    press(page, "Save")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in in another tab").click()
    sign_in_here(opened.value)
    expect(page.locator("#notices")).to_have_text("You are signed in again.")
    press(page, "Save")

    expect(page.locator("#notices")).to_contain_text(f"Saved the credential {name}")
    assert server.get(f"/credentials/{name}").json()["password"] == "********"


@pytest.mark.slow
@pytest.mark.parametrize("has_scripts", [True, False])
def test_signing_in_from_a_second_tab_works(new_visit, server, has_scripts):
    visit = new_visit(server.url, java_script_enabled=has_scripts)
    second = visit.context.new_page()
    second.goto("credentials")
    visit.sign_in(server)

    sign_in_here(second)
    if not has_scripts:
        expect(second.get_by_role("alert")).to_contain_text("That page was out of date")
        sign_in_here(second)

    expect(second.get_by_role("heading", name="Credentials", exact=True)).to_be_visible()


@pytest.mark.slow
def test_a_file_loads_into_its_text_and_an_edit_then_wins(any_page, server):
    page, name = any_page, unique("hosts")
    page.goto("inventories/new")
    field(page, "Name").fill(name)
    file = {"name": "hosts", "mimeType": "text/plain", "buffer": "from-file\n".encode("utf-8-sig")}
    field(page, "Or upload a file").set_input_files(file)
    expect(field(page, "Inventory text")).to_have_value("from-file\n")

    field(page, "Inventory text").fill("edited release=1.10\n")
    expect(page.locator(".warnings")).to_contain_text("1.10 is read as the number 1.1")
    check_fits(page)
    press(page, "Save")

    expect(page.locator("#notices")).to_contain_text("Saved")
    assert server.get(f"/inventories/{name}").json()["inventory_text"].startswith("edited")


@pytest.mark.slow
def test_a_double_click_on_a_slow_link_makes_one_token_and_shows_it(any_page, server):
    page, name, held = any_page, unique("ci"), []
    page.goto("users/admin/tokens/new")
    field(page, "Name").fill(name)
    page.route("**/tokens/new", lambda route: held.append((route, route.fetch())))

    with page.expect_request("**/tokens/new"):
        page.get_by_role("button", name="Create").dblclick(delay=100)
    while not held:
        page.evaluate("new Promise(requestAnimationFrame)")
    for route, answer in held:
        route.fulfill(response=answer)

    with Client(server.url, page.locator("#token pre").inner_text()) as token:
        assert [each["name"] for each in token.all_of("/users/admin/tokens")].count(name) == 1
    check_fits(page)


@pytest.mark.slow
def test_a_password_link_survives_a_reload(any_page, new_visit, server):
    page = any_page
    page.goto("users/new")
    field(page, "Name").fill(unique("new"))
    press(page, "Create")
    link = page.locator(".copyable pre").inner_text()

    page.reload()

    expect(page.locator(".copyable pre")).to_have_text(link)
    check_fits(page)
    theirs = new_visit(server.url).page
    theirs.goto(link)
    expect(theirs.get_by_role("button", name="Save and sign in")).to_be_visible()
