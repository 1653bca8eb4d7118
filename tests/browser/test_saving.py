"""A save never does harm in silence, and a refusal is in plain words."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_fits, field, press
from tests.support.buttons import unique


@pytest.mark.slow
def test_an_inventory_that_ansible_cannot_read_does_not_replace_one(any_page, server):
    page, name = any_page, unique("hosts")
    server.save(f"/inventories/{name}", inventory_text="web1\n")
    page.goto(f"inventories/{name}/edit")

    field(page, "Inventory text").fill("web1 ansible_connection local")
    press(page, "Save")
    expect(page.locator("#inventory_text-errors")).to_contain_text("Expected key=value")
    check_fits(page)
    assert server.get(f"/inventories/{name}").json()["inventory_text"] == "web1\n"

    field(page, "Inventory text").fill("[web]")
    press(page, "Save")
    expect(page.locator("#notices")).to_contain_text("Ansible finds no hosts")


def test_a_second_editor_is_stopped_and_may_then_insist(any_page, server):
    page, path = any_page, f"/credentials/{unique('login')}"
    server.save(path, username="first")
    page.goto(f"{path}/edit")
    field(page, "User name").fill("mine")
    server.save(path, username="theirs")

    press(page, "Save")
    expect(page.locator("#form-errors")).to_contain_text("has been changed since")
    check_fits(page)
    assert server.get(path).json()["username"] == "theirs"

    page.get_by_label("Replace the newer version with mine").check()
    press(page, "Save")
    expect(page.locator("#notices")).to_contain_text("Saved")
    assert server.get(path).json()["username"] == "mine"


def test_a_stale_form_does_not_enable_a_disabled_user(any_page, server):
    page, path = any_page, f"/users/{unique('leaver')}"
    server.save(path, role="viewer")
    page.goto(f"{path}/edit")
    server.save(path, disabled=True)

    field(page, "Role").select_option("operator")
    press(page, "Save")

    expect(page.locator("#form-errors")).to_contain_text("has been changed since")
    assert server.get(path).json()["disabled"]


@pytest.mark.slow
def test_a_refusal_has_no_words_of_the_validator_or_for_curl(any_page):
    page = any_page
    page.goto("runs/new")
    field(page, "Module").fill("ping")
    page.get_by_text("More options", exact=True).click()
    field(page, "Forks").fill("many")
    field(page, "Timeout in seconds").fill("-1")
    press(page, "Run")
    expect(page.locator("#forks-errors")).to_have_text("Give a whole number.")
    expect(page.locator("#timeout-errors")).to_have_text("Give more than 0.")

    page.goto("credentials/new")
    field(page, "Name").fill(unique("damaged"))
    lines = ["-----BEGIN OPENSSH PRIVATE KEY-----", "AAAA", "-----END OPENSSH PRIVATE KEY-----"]
    page.locator("#field-ssh_key").fill("\n".join(lines))
    press(page, "Save")
    expect(page.locator("#ssh_key-errors")).to_have_text(re.compile(r"whole file again\.$"))
