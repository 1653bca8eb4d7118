import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, follow_folded
from tests.support.git import Repository
from tests.support.machine import CASES


@pytest.mark.slow
def test_add_a_git_project_and_sync_it(page, server, tmp_path):
    repository = Repository(tmp_path / "r", {"<b>site.yml": "- hosts: all\n"})
    page.goto("/projects/new")
    page.get_by_label("Name").fill("from a page")
    page.get_by_label("Git URL").fill("https://me:token@git.invalid/x")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#git_url-errors")).to_contain_text("cannot hold a password")
    check_accessibility(page)

    page.get_by_label("Git URL").fill(repository.url)
    page.get_by_label("Branch, tag or commit").fill("later")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("has no branch, tag or commit later")).to_be_visible()

    commit = repository.push({}, branch="later")
    page.get_by_role("button", name="Sync").click()
    expect(page.get_by_role("rowheader", name="<b>site.yml")).to_be_visible()
    expect(page.get_by_text(commit[:12])).to_be_visible()
    check_accessibility(page)


def test_editing_keeps_a_credential_given_in_place(page, server, tmp_path):
    credential = {"username": "deploy", "password": "s3cret-token"}
    server.save("/projects/in-place", git_url=str(tmp_path), credential=credential)

    page.goto("/projects/in-place/edit")
    page.get_by_label("Branch, tag or commit").fill("v2")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/projects/in-place/playbooks")

    saved = server.get("/projects/in-place").json()
    assert (saved["ref"], saved["credential"]) == ("v2", credential | {"password": "********"})


def test_from_a_git_url_to_a_first_run_in_two_forms(page, server, tmp_path):
    repository = Repository.copy_of(CASES / "layered", tmp_path / "r")
    page.goto("/projects/new")
    page.get_by_label("Name").fill("two forms")
    page.get_by_label("Git URL").fill(repository.url)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("row", name="common.yml").get_by_role("link", name="Run on it").click()

    page.get_by_role("button", name="site.yml").click()
    page.get_by_role("button", name="staging.ini").click()
    expect(page.get_by_label("Inventory files")).to_have_value("staging.ini")
    page.get_by_role("button", name="common.yml").click()
    page.get_by_label("Add one of the project's inventories").select_option("staging.ini")
    expect(page.locator("#matching")).to_contain_text("web1")
    page.get_by_text("Variables", exact=True).click()
    page.get_by_label("Files of variables in the project").fill("vars/release.yml\n\n")
    check_accessibility(page)
    page.get_by_role("button", name="Run", exact=True).click()

    expect(page.locator("#status")).to_have_text("successful")
    expect(page.get_by_text("ansible-core 2.")).to_be_visible()
    follow_folded(page, "Edit and run")
    expect(page.get_by_label("Inventory files")).to_have_value("common.yml\nstaging.ini")


@pytest.mark.slow
def test_from_a_url_to_a_first_run_takes_three_screens(page, server, tmp_path):
    play = "- {hosts: web, gather_facts: false, roles: [greet]}"
    files = {
        "ansible.cfg": "[defaults]\nroles_path = own",
        "requirements.txt": "",
        "site.yml": play,
    }
    files |= {"own/greet/tasks/main.yml": "- debug:", "inventory/hosts": "[web]\nweb1\n"}
    url = Repository(tmp_path / "r", {f"infra/{k}": v for k, v in files.items()}).url

    page.goto("/projects/new")
    page.get_by_label("Name", exact=True).fill("suggested")
    page.get_by_label("Git URL").fill(f" {url} ")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Install the libraries in requirements.txt")).to_be_checked()
    check_accessibility(page)
    page.get_by_label("Install the libraries").uncheck()
    page.get_by_role("button", name="Save this, and prepare a run").click()
    page.get_by_role("button", name="Run", exact=True).click()

    expect(page.locator("#status")).to_have_text("successful")
    assert server.get("/projects/suggested").json()["directory"] == "infra"


@pytest.mark.slow
def test_the_offer_asks_for_an_inventory_and_breaks_nothing_in_use(page, server, tmp_path):
    files = {"ansible.cfg": "", "site.yml": "- hosts: all", "a.ini": "[a]\na", "b.ini": "[b]\nb"}
    url = Repository(tmp_path / "r", {f"infra/{k}": v for k, v in files.items()}).url
    server.save("/projects/in-use", git_url=url)
    page.goto("/projects/in-use/playbooks")
    button = page.get_by_role("button", name="Save this, and prepare a run")
    button.click()
    expect(page.locator("select:invalid")).to_have_count(1)
    server.save("/inventories/in-use", project="in-use", path="infra/a.ini")

    page.get_by_label("Inventory", exact=True).select_option("None, or as in ansible.cfg")
    button.click()

    expect(page.get_by_text("so nothing was saved")).to_be_visible()
    expect(button).to_have_count(0)
    assert not server.get("/projects/in-use").json().get("directory")


def test_a_path_from_the_wrong_folder_is_corrected_and_its_error_goes(page, server, tmp_path):
    url = Repository(tmp_path / "r", {"infra/requirements.txt": ""}).url
    body = {"directory": "infra", "python_requirements": "infra/requirements.txt"}
    server.save("/projects/from-the-top", git_url=url, **body)
    page.goto("/projects/from-the-top/playbooks")
    expect(page.get_by_text("starts in Ansible's folder")).to_be_visible()
    page.get_by_role("button", name="Sync").click()
    expect(page.get_by_text("The last sync failed")).to_be_visible()

    page.get_by_role("link", name="change it to requirements.txt").click()
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("Saved the project")).to_be_visible()
    expect(page.locator(".notice.error")).to_have_count(0)


def test_show_replace_and_remove_a_generated_password(page, server, tmp_path):
    server.save("/projects/generating", git_url=str(tmp_path))
    path = "/projects/generating/passwords/credentials/<b>db"
    page.goto("/projects/generating/playbooks")
    page.get_by_role("link", name="Passwords").click()
    page.get_by_text("Add a password").click()
    page.get_by_label("File, from").fill("credentials/<b>db")
    page.get_by_label("Password", exact=True).fill("the <first> one")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_text("Saved credentials/<b>db")).to_be_visible()
    assert "first" not in page.content()

    page.get_by_role("button", name="Show or replace").click()
    expect(page.get_by_text("the <first> one")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("Another password").fill("the second one")
    page.get_by_role("button", name="Replace", exact=True).click()
    page.get_by_role("button", name="Show or replace").wait_for()
    assert server.get(path).json()["password"] == "the second one"

    page.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("No passwords yet")).to_be_visible()
