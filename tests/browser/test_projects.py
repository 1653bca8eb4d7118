from playwright.sync_api import expect

from tests.support.browser import check_accessibility
from tests.support.git import Repository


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
    page.get_by_role("row", name="from a page").get_by_role("button", name="Sync").click()
    expect(page.get_by_text("has no branch, tag or commit later")).to_be_visible()

    commit = repository.push({}, branch="later")
    page.get_by_role("button", name="Sync").click()
    expect(page.get_by_role("rowheader", name="<b>site.yml")).to_be_visible()
    expect(page.get_by_text(commit[:12])).to_be_visible()
    check_accessibility(page)


def test_editing_keeps_a_credential_given_in_place(page, server):
    credential = {"username": "deploy", "password": "s3cret-token"}
    server.save("/projects/in-place", git_url="https://git.invalid/x", credential=credential)

    page.goto("/projects/in-place/edit")
    page.get_by_label("Branch, tag or commit").fill("v2")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/projects")

    saved = server.get("/projects/in-place").json()
    assert (saved["ref"], saved["credential"]) == ("v2", credential | {"password": "********"})
