"""Saving inventories and credentials, and starting runs."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, field, follow_folded, press
from tests.support.buttons import unique
from tests.support.client import Run
from tests.support.machine import program
from tests.support.requests import local_hosts

LOCAL = f"[all:vars]\nansible_connection=local\nansible_python_interpreter={sys.executable}\n"


def run_on(page, server):
    page.wait_for_url(re.compile(r"/runs/\d+$"))
    return Run(server, {"id": int(page.url.rpartition("/")[2])}).wait()


def test_from_a_new_credential_and_inventory_to_a_run(page, server):
    page.goto("credentials/new")
    field(page, "Name").fill("form-login")
    field(page, "Password").fill("first-secret")
    field(page, "SSH private key").fill("not a key")
    page.get_by_text("Vault passwords and variables").click()
    field(page, "Environment variables").fill("FORM_TOKEN=a=b c")
    press(page, "Save")
    expect(page.locator("#ssh_key-errors")).to_contain_text("neither a key")
    expect(field(page, "SSH private key")).to_be_focused()
    expect(field(page, "Password")).to_have_value("first-secret")
    check_accessibility(page)
    field(page, "SSH private key").clear()
    press(page, "Save")
    expect(page.locator("#notices")).to_have_text("Saved the credential form-login.")
    check_accessibility(page)

    page.get_by_role("link", name="form-login").click()
    field(page, "User name").fill("deploy")
    assert "first-secret" not in page.content()
    press(page, "Save")
    page.wait_for_url("credentials")
    saved = server.get("/credentials/form-login").json()
    assert (saved["username"], saved["password"]) == ("deploy", "********")

    page.goto("inventories/new")
    field(page, "Name").fill("form-hosts")
    field(page, "Inventory text").fill(f"[web]\nweb1\nweb2\n[db]\ndb1\n{LOCAL}")
    field(page, "Default credential").select_option("form-login")
    check_accessibility(page)
    press(page, "Save")
    page.wait_for_url("inventories")
    check_accessibility(page)
    page.get_by_role("link", name="form-hosts").click()
    expect(page.get_by_role("rowheader")).to_have_text(["db1", "web1", "web2"])
    check_accessibility(page)

    page.get_by_role("link", name="Run on these hosts").click()
    field(page, "Hosts").fill("web:!web2")
    expect(page.locator("#matching")).to_have_text("1 host matches web1")
    field(page, "Module").fill("shell")
    field(page, "Arguments").fill('test "$FORM_TOKEN" = "a=b c"')
    press(page, "Run")
    run = run_on(page, server)
    assert (run["status"], run["trigger"], list(run["recap"])) == ("successful", "web", ["web1"])

    for kind, name, outcome in [
        ("credentials", "form-login", "in use by the inventory form-hosts"),
        ("inventories", "form-hosts", "Deleted"),
        ("credentials", "form-login", "Deleted"),
    ]:
        page.goto(kind)
        press(page.get_by_role("row", name=name), "Delete")
        press(page.get_by_role("dialog"), "Delete")
        expect(page.locator("#notices")).to_contain_text(outcome)


def test_editing_an_inventory_keeps_the_secrets_that_it_does_not_show(page, server):
    hosts = local_hosts("a", password="host-secret")
    before = server.save("/inventories/form-kept", inventory=hosts, credential={"password": "pw-2"})

    page.goto("inventories/form-kept/edit")
    assert not re.search("host-secret|pw-2", page.content())
    press(page, "Save")
    page.wait_for_url("inventories")

    after = server.get("/inventories/form-kept").json()
    assert after["updated_at"] > before["updated_at"]
    assert (after["inventory"], after["credential"]) == (before["inventory"], before["credential"])


@pytest.mark.slow
def test_errors_show_at_their_fields_and_uploads_survive_them(page, server):
    play = "- hosts: all\n  gather_facts: false\n  tasks:\n    - debug: {var: day}\n"
    page.goto("runs/new")
    field(page, "A pasted playbook").check()
    field(page, "Inventory").select_option(":text")
    for label, name, text in [("a playbook", "site.yml", play), ("an inventory", "h", "one\n")]:
        file = {"name": name, "mimeType": "text/plain", "buffer": text.encode("utf-16")}
        field(page, f"Or upload {label}").set_input_files(file)
    page.get_by_text("Variables", exact=True).click()
    field(page, "Extra variables").fill("day: [")
    press(page, "Run")
    expect(page.locator("#extra_vars-errors")).to_contain_text("not valid YAML")

    field(page, "Extra variables").fill("day: 2024-02-29")
    page.get_by_text("More options").click()
    field(page, "Forks").fill("many")
    page.get_by_text("More options").click()
    press(page, "Run")
    expect(field(page, "Forks")).to_be_focused()
    expect(page.locator("#extra_vars-errors")).to_be_empty()
    check_accessibility(page)

    field(page, "Forks").clear()
    press(page, "Run")
    run = run_on(page, server)
    assert (run["name"], run.returned("day")) == ("site.yml", ["2024-02-29"])

    follow_folded(page, "Edit and run")
    expect(field(page, "Playbook text")).to_have_value(play)
    expect(field(page, "Inventory text")).to_have_value("one\n")


@pytest.mark.slow
def test_copy_as_curl_gives_the_same_request(page, server):
    page.goto("runs/new")
    field(page, "A project's playbook").check()
    press(page, "hello.yml")
    page.get_by_text("Variables", exact=True).click()
    field(page, "Extra variables").fill("who: it's $HOME `id`")
    field(page, "Secret variables").fill("token: not-for-the-page")
    press(page, "Copy as curl")
    command = page.locator("#curl pre")
    expect(command).to_contain_text('"token": "********"')

    field(page, "Secret variables").clear()
    press(page, "Copy as curl")
    program("curl")
    env = {"PATH": os.environ["PATH"], "PLAYDECK_TOKEN": server.token}
    log = subprocess.run(
        ["sh", "-c", command.text_content()], env=env, capture_output=True, text=True, check=True
    ).stdout
    press(page, "Run")

    assert "Hello, it's $HOME `id`" in log
    by_curl = server.get(f"/runs/{re.search(r'run ([0-9]+): successful', log)[1]}").json()
    assert run_on(page, server)["request"] == by_curl["request"]


@pytest.mark.slow
def test_a_secret_from_a_store_is_tested_saved_and_edited(server, page, tmp_path):
    name, secret = unique("store"), tmp_path / "secret"
    page.goto("credentials/new")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_text("Secrets from a store").click()
    page.get_by_role("button", name="Add a secret").click()
    page.get_by_label("Field").fill("pasword")
    page.get_by_label("Lookup plugin").fill("file")
    page.get_by_label("Terms").fill(str(secret))
    test, outcome = page.get_by_role("button", name="Test"), page.locator("#test-outcome")

    test.click()
    expect(page.get_by_label("Field")).to_have_accessible_description(re.compile("Give one of"))
    page.get_by_label("Field").fill("password")
    test.click()
    expect(outcome).to_contain_text("“Password”: the lookup file failed")
    secret.write_text("from-the-file")
    test.click()
    expect(outcome).to_have_text("Every secret was read from its store.")
    check_accessibility(page)
    page.get_by_label("Name", exact=True).press("Enter")
    page.wait_for_url("**/credentials")

    saved = server.get(f"/credentials/{name}").json()
    assert saved["password"] == {"lookup": "file", "terms": [str(secret)]}
    page.goto(f"credentials/{name}/edit")
    expect(page.get_by_label("Terms")).to_have_value(str(secret))
    page.get_by_role("button", name="Remove").click()
    page.get_by_label("Password", exact=True).fill("typed")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/credentials")
    assert server.get(f"/credentials/{name}").json()["password"] == "********"
