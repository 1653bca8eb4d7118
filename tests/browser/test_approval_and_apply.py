"""The developer's way from a dry run to a deploy, and the approver's."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    DESKTOP,
    PASSWORD,
    PHONE,
    check_accessibility,
    check_fits,
    field,
    open_run,
    press,
)
from tests.support.client import Run
from tests.support.git import Repository
from tests.support.team import WRITE_VERSION, Stage, waiting_apply

RESTART = {"name": "Restart the shop", "command": "true"}
SITE = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [*WRITE_VERSION, RESTART]}])


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page_of(request, new_visit, server):
    def sign_in(user):
        visit = new_visit(server.url, viewport=request.param, timezone_id="Asia/Tokyo")
        return visit.sign_in(server, user.name).page

    return sign_in


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def check(page):
    check_fits(page)
    check_accessibility(page)


def shown_run(page, client):
    return Run(client, {"id": int(re.search(r"/runs/(\d+)", page.url)[1])}).refresh()


@pytest.mark.slow
def test_a_launch_is_a_dry_run_whose_apply_is_reviewed_and_approved(server, page_of, tmp_path):
    stage, code = Stage(server, tmp_path), Repository(tmp_path / "code", {"site.yml": SITE})
    server.save(f"/projects/{stage.name}", git_url=code.url)
    stage.save_template({"project": stage.name, "playbook": "site.yml", "inventory": stage.name})
    stage.deploy("1").wait()
    code.push({}, message="Raise the <b>limit</b>")
    stage.change(approvers=[stage.boss.name], dry_run_first=True)
    dev, boss = page_of(stage.dev), page_of(stage.boss)

    dev.goto(f"templates/{stage.name}/launch")
    dev.get_by_label("version").fill("2")
    dev.locator("#form > .actions button").first.click()
    expect(dev.get_by_text("a dry run goes first")).to_be_visible()
    dev.get_by_role("link", name="Go to the apply").click()
    expect(dev.get_by_text(f"once an approver of {stage.name} has")).to_be_visible()
    expect(button(dev, "Approve")).to_have_count(0)

    boss.reload()
    check(boss)
    boss.get_by_role("region", name="Waiting for your approval").locator("th a").first.click()
    review = boss.get_by_role("region", name="Waiting for approval")
    for text in (stage.dev.name, "Expires", "version: '2'", "2 would change", "Restart the shop"):
        expect(review).to_contain_text(text)
    expect(review.locator(".diff .added")).to_have_text(["+2"])
    expect(review.locator(".commits li")).to_contain_text(["Raise the <b>limit</b>"])
    check(boss)
    field(boss, "Comment").fill("Go <i>ahead</i>")
    press(boss, "Approve")

    expect(dev.locator(".decision")).to_contain_text(f"Approved by {stage.boss.name}")
    expect(dev.locator(".decision")).to_contain_text("Go <i>ahead</i>")
    surprises = dev.get_by_role("region", name="Not as the dry run foresaw")
    expect(surprises.locator(".change")).to_have_text(re.compile(r"shop\s+made .* not check"))
    check(dev)
    assert stage.versions() == {"web1": "2", "web2": "2"}


@pytest.mark.slow
def test_a_dry_run_is_applied_from_its_pages_now_or_later(server, page_of, tmp_path):
    stage = Stage(server, tmp_path)
    stage.save_template()
    first, second, third = (stage.deploy(version, check=True).wait() for version in "123")
    dev = page_of(stage.dev)

    dev.goto(f"runs/{first['id']}/drift")
    dev.get_by_text("Later").click()
    dev.get_by_label("Not before").fill("2999-01-01T09:00")
    check(dev)
    press(dev, "Apply")
    expect(dev.get_by_text("Waiting until Jan 1, 2999, 9:00")).to_be_visible()
    assert shown_run(dev, stage.dev)["not_before"].startswith("2999-01-01T00:00")

    open_run(dev, second["id"])
    check(dev)
    press(dev, "Apply")
    expect(dev.get_by_text("just the tasks and hosts that its dry run foresaw")).to_be_visible()
    dev.get_by_role("link", name=f"#{second['id']}").click()
    expect(dev.get_by_role("link", name="Go to the apply")).to_be_visible()

    open_run(dev, third["id"])
    expect(dev.locator("#run-apply")).to_contain_text("has changed the host web")
    expect(button(dev, "Apply")).to_have_count(0)
    dev.goto(f"runs/{first.refresh()['applied_in']}")
    expect(dev.locator("#run-outcome")).to_contain_text("It was superseded by")


@pytest.mark.slow
def test_a_request_that_is_superseded_loses_its_buttons(server, page_of, tmp_path):
    stage = Stage(server, tmp_path, approval=True)
    stage.save_template()
    old, new = stage.deploy("1.1"), stage.deploy("2.0")
    boss = page_of(stage.boss)
    boss.context.clear_cookies()  # As when a notification's link is opened on a phone.
    boss.goto(f"runs/{old['id']}")
    boss.get_by_label("User name").fill(stage.boss.name)
    boss.get_by_label("Password").fill(PASSWORD)
    press(boss, "Sign in")
    expect(boss.locator(".host-list .tag")).to_have_text(["web1", "web2"])
    field(boss, "Comment").fill("Too old")

    stage.approve(new)

    expect(boss.get_by_text(f"It was superseded by run {new['id']}")).to_be_visible()
    expect(button(boss, "Approve")).to_have_count(0)
    check(boss)


@pytest.mark.slow
def test_a_save_asks_before_it_cancels_a_request(server, page_of, tmp_path):
    stage = Stage(server, tmp_path, approval=True, dry_run_first=True)
    stage.save_template()
    waiting, lead = waiting_apply(stage.deploy()), page_of(stage.lead)
    lead.goto(f"templates/{stage.name}/edit")
    field(lead, "Its runs are independent").check()

    press(lead, "Save")
    expect(lead.get_by_text(f"This cancels run {waiting['id']}")).to_be_visible()
    assert waiting.refresh()["status"] == "waiting"
    check(lead)
    lead.locator("[name=accepted_cancels]").check()
    press(lead, "Save")

    assert waiting.wait().outcome == ("canceled", "stale")


@pytest.mark.slow
def test_a_freeze_and_an_expiry_are_worded(server, page_of, tmp_path):
    stage = Stage(server, tmp_path, approval=True, dry_run_first=True)
    stage.save_template()
    held, left = (waiting_apply(stage.deploy()) for _ in range(2))
    stage.change(frozen={"reason": "Black Friday"})
    stage.approve(held)
    stage.change(approval_timeout=1)
    dev = page_of(stage.dev)

    expect(dev.get_by_text(f"{stage.name} is frozen: Black Friday")).to_be_visible()
    expect(dev.get_by_text("to end: Black Friday")).to_be_visible()
    check(dev)
    dev.goto(f"runs/{left['id']}")
    expect(dev.get_by_text("Nobody approved it within")).to_be_visible()
    assert "Black Friday" not in page_of(Stage(server, tmp_path).dev).content()


@pytest.mark.slow
def test_run_again_asks_when_the_template_now_leads_elsewhere(server, page_of, tmp_path):
    staging, production = Stage(server, tmp_path), Stage(server, tmp_path)
    production.change(members={staging.dev.name: "operator"})
    staging.save_template()
    run = staging.deploy().wait()
    staging.save_template({"tasks": WRITE_VERSION, "hosts": "all", "inventory": production.name})
    dev = page_of(staging.dev)
    open_run(dev, run["id"])

    press(dev, "Run again")

    expect(
        dev.get_by_text(f"inventory was {staging.name}, and is now {production.name}")
    ).to_be_visible()
    check(dev)
    assert not staging.dev.all_of("/runs", environment=production.name)
    press(dev, "Run there")
    expect(dev.locator("#status")).to_have_text("successful")
    assert shown_run(dev, staging.dev)["environment"] == production.name
