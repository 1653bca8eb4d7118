"""Building, launching and following a pipeline in the browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    check_accessibility,
    check_fits,
    field,
    follow_folded,
    open_run,
    press,
)
from tests.support.buttons import new_template, unique
from tests.support.pipelines import Works, run_of
from tests.support.team import Stage
from tests.support.users import new_user


@pytest.fixture
def works(server, tmp_path):
    return Works(server, tmp_path)


def card(page, name):
    return page.locator(".step", has=page.get_by_role("heading", name=name, exact=True))


def expect_steps(page, **statuses):
    for name, status in statuses.items():
        expect(card(page, name).locator(".badge")).to_have_text(status)


def fields(page, place):
    return page.locator(".step-fields").nth(place)


def fill_step(page, place, name, template):
    if place:
        press(page, "Add a step")
    step = fields(page, place)
    field(step, "Template").select_option(template)
    field(step, "Step name").fill(name)
    expect(step.locator(".step-input")).to_have_attribute("data-template", template)
    return step


def save(page):
    press(page, "Save")
    page.wait_for_url("**/templates")


def launch(page, name):
    page.goto(f"templates/{name}/launch")
    press(page, "Launch")
    page.wait_for_url(re.compile(r"/runs/\d+"))
    return int(page.url.rpartition("/")[2])


def approve(page, run_id):
    page.goto(f"runs/{run_id}")
    card(page, "prod").get_by_role("link", name="Review").click()
    with page.expect_navigation():
        press(page, "Approve")
    assert page.url.endswith(f"/runs/{run_id}")


@pytest.mark.slow
def test_a_release_is_built_launched_rolled_back_and_gone_on_with(
    server, works, any_page, new_visit
):
    page, name = any_page, unique("release")
    staging, prod = (unique(each) for each in ("staging", "prod"))
    for each in (staging, prod):
        server.save(f"/inventories/{each}", inventory=["a"])
    placed = {"asks": [{"name": "release", "required": True}], "ask": ["inventory"]}
    deploy, smoke, rollback = (
        works.template(word, inventories=[staging, prod], **placed)
        for word in ("deploy", "smoke", "rollback")
    )
    live = works.template("live", inventories=[prod], **placed)
    build = works.template("build", puts_out={"release": "2.0"})
    second = new_visit(server.url, viewport=page.viewport_size)
    approver = second.sign_in(server, new_user(server, "editor").name).page

    page.goto("templates")
    page.get_by_role("link", name="New pipeline").click()
    field(page, "Name").fill(name)
    fill_step(page, 0, "build", build)
    later = [("staging", deploy, staging), ("smoke", smoke, staging), ("prod", live, prod)]
    for place, (step, template, inventory) in enumerate([*later, ("undo", rollback, prod)], 1):
        field(fill_step(page, place, step, template), "Inventory").select_option(inventory)
    field(fields(page, 3), "Waits for approval").check()
    field(fields(page, 4), "Runs").select_option("failure")
    check_fits(page)
    check_accessibility(page)
    save(page)
    expect(page.get_by_role("row", name=name)).to_contain_text("pipeline")
    page.goto(f"templates/{name}/launch")
    expect(page.locator(".coming-steps li:has(.waits) strong")).to_have_text(["prod"])

    good = launch(page, name)
    expect_steps(page, build="successful", smoke="successful", prod="waiting", undo="pending")
    expect(card(page, "build")).to_contain_text("2.0")
    expect(card(page, "undo")).to_contain_text("If prod fails")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    field(page, "Search the log").fill("Do")
    approve(approver, good)
    expect_steps(page, prod="successful", undo="skipped")
    expect(page.locator("#status")).to_have_text("successful")
    expect(field(page, "Search the log")).to_be_focused()

    works.spoil("live")
    bad = launch(page, name)
    expect_steps(page, prod="waiting")
    card(page, "prod").get_by_role("link", name="prod", exact=True).focus()
    approve(approver, bad)
    expect_steps(page, prod="failed", undo="successful")
    expect(card(page, "prod").get_by_role("link", name="prod", exact=True)).to_be_focused()
    expect(card(page, "prod")).to_contain_text("live broke")
    check_fits(page)
    check_accessibility(page)

    works.mend("live")
    press(page, "Go on from the failed step")
    expect(card(page, "smoke")).to_contain_text("kept")
    approver.goto(page.url)
    approver.get_by_role("link", name="Review").click()
    press(approver, "Approve")
    expect_steps(approver, prod="successful", undo="skipped")
    assert works.done[-3:] == ["live 2.0", "rollback 2.0", "live 2.0"]


@pytest.mark.slow
def test_a_moved_step_runs_where_it_stands_and_keeps_its_secrets(server, works, page):
    template = works.template("use", [{"name": "key", "type": "secret"}])
    name = works.pipeline(
        *({"name": n, "template": template, "extra_vars": {"key": f"secret-{n}"}} for n in "abc")
    )
    page.goto(f"templates/{name}/edit")
    assert "secret-a" not in page.content()

    field(fields(page, 0), "Step name").fill("b")
    field(fields(page, 1), "Step name").fill("a")
    press(fields(page, 2), "Move up")
    expect(fields(page, 1).locator(".needs summary")).to_have_text("Needs b")
    save(page)

    steps = server.get(f"/templates/{name}").json()["steps"]
    assert [(s["name"], s.get("needs")) for s in steps] == [("b", None), ("c", None), ("a", None)]
    server.run(template=name)
    assert works.done == ["use secret-a", "use secret-c", "use secret-b"]


@pytest.mark.slow
def test_errors_show_at_their_step_and_nothing_typed_is_lost(server, works, page):
    picky = works.template("picky", [{"name": "size", "pattern": "[0-9]+"}])
    name = works.pipeline(works.step("a"), works.step("b"), works.step("c"))
    page.goto(f"templates/{name}/edit")
    press(fields(page, 1), "Remove")
    expect(fields(page, 1)).to_contain_text("This step needed b")
    expect(fields(page, 1).locator(".needs summary")).to_have_text("Needs a")
    step = fill_step(page, 2, "a", picky)
    step.get_by_text("Answers").click()
    field(step, "size").fill("big")
    fields(page, 0).locator(".needs summary").click()
    field(fields(page, 0), "c").check()

    press(page, "Save")
    expect(step).to_contain_text("Two steps are named a.")
    field(step, "Step name").fill("d")
    press(page, "Save")
    expect(page.locator(".needs .errors p")).to_contain_text("would wait for each other")
    field(fields(page, 0), "c").uncheck()
    press(page, "Save")
    expect(step).to_contain_text("must match the pattern")
    page.goto("runs")
    page.go_back()
    expect(field(step, "size")).to_have_value("big")
    field(step, "size").fill("7")
    save(page)

    server.run(template=name)
    assert works.done == ["a", "c", "picky 7"]


@pytest.mark.slow
def test_a_pipeline_of_the_most_steps_is_saved_through_its_form(server, page):
    template = new_template(server, survey=[{"name": f"q{each}"} for each in range(10)])
    steps = [{"name": f"step {each}", "template": template} for each in range(100)]
    name = server.save(f"/templates/{unique('long')}", steps=steps)["name"]

    page.goto(f"templates/{name}/edit")
    save(page)

    assert server.get(f"/templates/{name}").json()["steps"] == steps


@pytest.mark.slow
def test_edges_are_chosen_and_follow_a_renamed_step(server, page, works):
    last = works.step("tell", edges={"build": "failure"})
    name = works.pipeline(works.step("build"), works.step("test"), last)
    page.goto(f"templates/{name}/edit")

    fields(page, 0).get_by_label("Step name").fill("make")
    fields(page, 2).locator(".edges select").nth(1).select_option(label="ends")
    check_accessibility(page)
    save(page)

    saved = server.get(f"/templates/{name}").json()["steps"][2]
    assert saved["edges"] == {"make": "failure", "test": "always"}


@pytest.mark.slow
def test_lists_show_a_pipeline_once_and_still_find_its_steps(new_server, new_visit, tmp_path):
    server = new_server().up()
    works = Works(server, tmp_path)
    first = works.step("first")
    works.spoil("second")
    pipeline = server.run(template=works.pipeline(first, works.step("second")))
    page = new_visit(server.url).sign_in(server).page
    rows = page.locator(".runs tbody th")

    expect(page.locator("#tile-failed strong")).to_have_text("1")
    expect(rows).to_have_count(1)
    page.goto("runs?status=failed")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("second broke")
    page.goto(f"runs?template={first['template']}")
    expect(rows).to_contain_text(f"step of #{pipeline['id']}")
    page.goto("runs")
    page.get_by_text("2 steps").click()
    server.run(hosts="localhost", module="debug")
    expect(rows).to_have_count(2)

    page.get_by_role("link", name="second", exact=True).click()
    expect(page.locator("#run-delete button")).to_have_count(0)
    page.get_by_role("link", name="A step of pipeline").click()
    expect(page.locator("#run-heading .actions :is(button, a)")).to_have_text(
        ["Go on from the failed step", "Run again", "Trends"]
    )
    follow_folded(page, "Trends")
    expect(page.get_by_role("row", name="second")).to_contain_text("1 of 1 run")


@pytest.mark.slow
def test_a_pipeline_is_scheduled_waits_itself_and_is_canceled(server, works, page, new_visit):
    steps = works.step("a", ask=["check"], approval=True), works.step("b", ask=["check"])
    name = works.pipeline(*steps, approval=True, ask=["check", "name"], survey=[{"name": "note"}])
    page.goto(f"schedules/new?template={name}")
    field(page, "Name").fill(name)
    field(page, "Enabled").uncheck()
    press(page, "Save")
    page.wait_for_url("**/schedules")
    pipeline = new_user(server, "operator").start(template=name, check=True)

    page.goto(f"runs/{pipeline['id']}")
    expect_steps(page, a="pending", b="pending")
    press(page, "Approve")
    expect_steps(page, a="waiting")
    page.get_by_text("Cancel run").click()
    press(page, "Cancel at once")

    expect_steps(page, a="canceled", b="skipped")


@pytest.mark.slow
def test_run_again_asks_first_if_a_step_leads_elsewhere(server, works, page):
    step = works.step("a")
    name = works.pipeline(step)
    pipeline = server.run(template=name)
    server.save(
        f"/templates/{step['template']}",
        run={"hosts": "all", "module": "debug", "inventory": ["web1"]},
    )

    open_run(page, pipeline["id"])
    press(page, "Run again")

    expect(page.locator("form .notice")).to_have_text(
        "The run of the step a now reaches hosts that it did not: web1."
    )
    press(page, "Run there")
    expect(page.get_by_text("again after")).to_be_visible()


@pytest.mark.slow
def test_an_approver_sees_and_decides_only_their_own_step(new_server, new_visit, tmp_path):
    server = new_server().up()
    works = Works(server, tmp_path)
    near, far = Stage(server, tmp_path), Stage(server, tmp_path, approval=True)
    steps = (
        works.step(name, run={"inventory": stage.name})
        for name, stage in {"unseen-step": near, "prod": far}.items()
    )
    pipeline = server.start(template=works.pipeline(*steps))
    run_of(pipeline, "prod", "waiting")
    page = new_visit(server.url).sign_in(server, far.boss.name).page
    expect(page.get_by_role("region", name="Waiting for your approval")).to_contain_text("step of")

    approve(page, pipeline["id"])

    expect(page.locator("#status")).to_have_text("successful")
    expect(page.locator(".step h3")).to_have_text(["prod"])
    expect(page.locator(".log")).to_contain_text("Step prod succeeded")
    assert "unseen-step" not in page.content()
