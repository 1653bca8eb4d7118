import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, follow_folded, press
from tests.support.client import Run
from tests.support.team import Stage
from tests.support.trees import BASE, saying, start_tree

MARKUP = "roles/<img src=x onerror=alert(1)>/templates/" + "a-long-name-" * 6 + ".j2"


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.mark.slow
def test_an_approver_sees_that_it_is_a_tree_and_what_is_only_claimed(any_page, server, tmp_path):
    page, stage, tree = any_page, Stage(server, tmp_path, approval=True), saying("hello")
    changes = [*BASE["changes"], {"path": MARKUP, "status": "added"}]
    base = BASE | {"changes": changes, "more_changes": 30}
    run = start_tree(stage.lead, tree, inventory=stage.name, project="default", tree_base=base)

    page.goto(f"/runs/{run['id']}")

    panel = page.locator("#run-tree")
    expect(panel.get_by_text(MARKUP)).to_be_visible()
    for text in ("not those of the project default", "a1a1a1a1", "32 files", "has not checked"):
        expect(panel).to_contain_text(text)
    expect(page.locator("#run-approval")).to_contain_text("It runs no commit")
    check_fits(page)
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the tree").click()
    assert download.value.path().read_bytes() == tree
    run.post("cancel")


@pytest.mark.slow
def test_edit_and_run_keeps_the_tree(page, server):
    first = start_tree(server, saying("still mine")).wait()
    page.goto(f"/runs/{first['id']}")
    expect(page.locator("#run-tree")).to_contain_text("what differs is unknown")
    expect(page.get_by_role("link", name="Save as template")).to_have_count(0)

    follow_folded(page, "Edit and run")
    expect(page.locator("#tree")).to_contain_text(f"sent with run {first['id']}")
    expect(page.locator("#matching")).to_contain_text("localhost")
    press(page, "Run")

    expect(page.locator("#run-tree")).to_contain_text("sent by admin")
    again = Run(server, {"id": int(page.url.partition("#")[0].rpartition("/")[2])}).wait()
    assert again.returned("msg") == ["still mine"]
    assert again["request"] == {"playbook": "site.yml", "tree": again["id"]}
