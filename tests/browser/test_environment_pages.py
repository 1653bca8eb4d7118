"""Setting an environment up, and working in one, through the pages."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, check_accessibility, check_fits, field, press
from tests.support.buttons import DO_NOTHING, unique
from tests.support.light_server import LightServer
from tests.support.users import new_user


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """Its runs stay queued."""
    server = LightServer(tmp_path_factory.mktemp("environments"), max_runs=0)
    try:
        yield server.up()
    finally:
        server.destroy()


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page_of(request, new_visit, idle):
    def sign_in(user):
        visit = new_visit(idle.url, viewport=request.param, timezone_id="Asia/Tokyo")
        return visit.sign_in(idle, user).page

    return sign_in


def place(server, prefix, **rules):
    """An environment, and an inventory of the same name in it."""
    name = unique(prefix)
    server.save(f"/environments/{name}", **rules)
    server.save(f"/inventories/{name}", inventory=["web1"], environment=name)
    return name


def look(page):
    check_fits(page)
    check_accessibility(page)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def started_run(server, page):
    page.wait_for_url(lambda url: url.rpartition("/")[2].isdigit())
    return server.get(page.url.removeprefix(server.url)).json()


@pytest.mark.slow
def test_an_admin_makes_one_and_its_member_reads_it(idle, page_of):
    name, ana, page = unique("prod"), new_user(idle, "viewer").name, page_of("admin")
    member = page_of(ana)
    expect(member.locator("nav a", has_text="Environments")).to_have_count(0)

    page.goto("environments/new")
    field(page, "Name").fill(name)
    field(page, "Viewers").fill(f"@{name}")
    field(page, "Operators").fill(f" @{name} \n\n@oncall")
    field(page, "Approvers").fill("admin")
    field(page, "Unit").select_option("hours")
    field(page, "Frozen").check()
    field(page, "Reason").fill("<b>Audit</b> week")
    field(page, "Until").fill("2001-01-01T09:00")
    press(page, "Save")
    expect(page.locator("[id='frozen.until-errors']")).to_contain_text("This time has passed")
    look(page)
    field(page, "Until").fill("2090-01-01T09:00")
    press(page, "Save")
    page.wait_for_url(f"environments/{name}/about")
    assert (
        idle.get(f"/environments/{name}").json().items()
        >= {
            "members": {f"@{name}": "operator", "@oncall": "operator"},
            "approval_timeout": 3600,
            "frozen": {"reason": "<b>Audit</b> week", "until": "2090-01-01T00:00:00Z"},
        }.items()
    )

    page.goto(f"users/{ana}/edit")
    field(page, "Groups").fill(f"@{name}")
    press(page, "Save")
    expect(page.get_by_role("row").filter(has_text=ana)).to_contain_text(name)
    look(page)

    member.goto("account")
    look(member)
    member.goto("environments")
    expect(member.locator("nav a", has_text="Environments")).to_have_count(1)
    expect(member.get_by_role("rowheader")).to_have_text([name])
    expect(member.locator("tbody")).to_contain_text("<b>Audit</b> week")
    look(member)
    link(member, name).click()
    for words in ("Your role here is operator", "After 1 hour"):
        expect(member.get_by_role("main")).to_contain_text(words)
    expect(link(member, "Edit")).to_have_count(0)
    look(member)


@pytest.mark.slow
def test_the_launch_page_says_what_each_choice_leads_to(idle, page_of):
    dev, boss, name = new_user(idle, "viewer").name, new_user(idle, "viewer").name, unique("deploy")
    launches = {"members": {dev: "operator"}}
    staging = place(idle, "a-staging", **launches)
    prod = place(idle, "b-prod", **launches, approvers=[boss], dry_run_first=True)
    frozen = place(idle, "c-frozen", **launches, frozen={"reason": "Stocktaking"})
    others = [place(idle, "watched", members={dev: "viewer"}), place(idle, "hidden")]
    choices = {"ask": ["inventory", "check"], "inventories": [staging, prod, frozen, *others]}
    idle.save(f"/templates/{name}", run=DO_NOTHING, **choices)
    page = page_of(dev)
    page.goto(f"templates?q={name}")
    expect(page.locator("tbody")).to_contain_text("Stocktaking")
    expect(page.locator("tbody")).not_to_contain_text("hidden")
    look(page)

    link(page, "Launch…").click()
    inventory, button = field(page, "Inventory"), page.locator("#form > .actions button")
    expect(inventory.locator("option")).to_have_text(["Choose…", staging, prod, frozen])
    expect(page.locator(".heading .button")).to_have_count(0)
    inventory.select_option(prod)
    expect(button).to_have_text("Dry run, then ask for approval")
    expect(page.locator("#launch-summary")).to_contain_text(boss)
    look(page)
    page.route(f"**/*inventory={staging}*", lambda _: None, times=1)  # It is never answered.
    with page.expect_request(f"**/*inventory={staging}*"):
        inventory.select_option(staging)
    inventory.select_option(frozen)
    expect(button).to_have_text("Frozen: cannot launch")
    expect(page.locator("#launch-summary")).to_contain_text("Stocktaking")
    look(page)
    field(page, "Check mode (dry run)").check()
    expect(button).to_have_text("Launch")

    inventory.select_option(staging)
    page.get_by_text("Start later").click()
    field(page, "Not before").fill("2090-01-01T09:00")
    press(page, "Launch later")
    run = started_run(idle, page)
    assert (run["environment"], run["not_before"][:16]) == (staging, "2090-01-01T00:00")


@pytest.mark.slow
def test_an_editor_of_one_environment_works_there(idle, page_of):
    lead, name = new_user(idle, "viewer").name, unique("own")
    prod = place(idle, "prod", members={lead: "editor"}, approvers=["admin"])
    page = page_of(lead)

    def save(kind, **typed):
        for label, text in ({"Name": name} | typed).items():
            field(page, label).fill(text)
        look(page)
        press(page, "Save")
        page.wait_for_url(kind)
        expect(page.get_by_role("rowheader").filter(has_text=name)).to_contain_text(prod)
        return idle.get(f"/{kind}/{name}").json()

    page.goto("credentials/new")
    assert save("credentials", **{"User name": "deploy"})["environment"] == prod
    page.goto(f"inventories/{prod}/edit")
    expect(field(page, "Environment").locator("option")).to_have_text([prod])
    page.goto("notifications/new")
    assert save("notifications", URL=f"{idle.url}/never-sent")["environment"] == prod

    page.goto("templates/new")
    field(page, "A module").check()
    page.get_by_text("Let a launch choose where").click()
    field(page, prod).check()
    field(page, "check mode").check()
    assert save("templates", Module="ping", Hosts="all")["ask"] == ["check", "inventory"]

    page.goto(f"templates/{name}/launch")
    link(page, "Schedule…").click()
    field(page, "Inventory").select_option(prod)
    field(page, "Check mode (dry run)").select_option("Yes")
    assert save("schedules").items() >= {"inventory": prod, "check": True}.items()
    look(page)
    press(page, "Pause")
    expect(page.locator("#notices")).to_contain_text("is paused")

    page.goto("account/tokens/new")
    expect(field(page, "Role").locator("option").last).to_have_text("editor")
    page.goto("runs/new")
    expect(page.locator("#launch-summary")).to_contain_text("Choose an inventory")
    field(page, "Inventory").select_option(prod)
    expect(page.locator("#launch-summary")).to_contain_text("another person, admin,")
    look(page)
    press(page, "Ask for approval")
    assert started_run(idle, page)["status"] == "waiting"


@pytest.mark.slow
def test_what_also_serves_another_environment_offers_no_change(idle, page_of):
    editor, name = new_user(idle, "editor").name, unique("shared")
    choices = [place(idle, "staging", members={editor: "editor"}), place(idle, "prod")]
    idle.save(f"/projects/{name}", git_url="file:///no/such.git")
    run = {"project": name, "playbook": "site.yml"}
    idle.save(f"/templates/{name}", run=run, ask=["inventory"], inventories=choices)
    idle.save(f"/notifications/{name}", url=f"{idle.url}/never-sent")
    page = page_of(editor)

    for kind, offered in {
        "templates": ["Launch…"],
        "projects": ["Sync"],
        "notifications": [],
    }.items():
        page.goto(f"{kind}?q={name}")
        expect(page.locator("td .actions > *")).to_have_text(offered)
        expect(page.locator("tbody")).not_to_contain_text(choices[1])
    page.goto(f"templates/{name}/launch")
    expect(page.locator(".heading .button")).to_have_text(["Schedule…"])


@pytest.mark.slow
def test_a_notification_says_what_it_tells_of_and_when_its_saver_is_gone(idle, page_of):
    saver, name = new_user(idle, "editor"), unique("chat")
    prod = place(idle, "prod", members={saver.name: "viewer"})
    saver.save(f"/notifications/{name}", url=f"{idle.url}/never-sent")
    page = page_of("admin")
    page.goto(f"notifications/{name}/edit")
    expect(page.locator("#told-of a")).to_have_text([f"In the environment {prod}"])
    look(page)

    idle.save(f"/users/{saver.name}", disabled=True)
    page.reload()
    expect(page.get_by_role("main")).to_contain_text("tells of no environment's runs")


@pytest.mark.slow
def test_the_audit_shows_each_changed_field_and_the_token(idle, page_of):
    path = f"templates/{unique('audited')}"
    for approval, text in ((True, "one"), (False, "<i>two")):
        run = {"plays": f"- hosts: all\n  name: {text}\n", "secret_vars": {"key": f"hush-{text}"}}
        idle.save(f"/{path}", run=run, approval=approval)
    page = page_of("admin")

    page.goto(f"audit?target={path}")

    newest = page.locator("tbody tr").first
    for words in ("approval true → not set", "run.secret_vars.key changed", "+   name: <i>two"):
        expect(newest).to_contain_text(words)
    expect(newest).to_contain_text("token admin.token")
    expect(page.locator("tbody")).not_to_contain_text("hush")
    look(page)


@pytest.mark.slow
def test_edit_and_run_drops_a_time_that_has_passed(idle, page_of):
    first, page = idle.start(**DO_NOTHING, not_before="2001-01-01T00:00:00Z"), page_of("admin")
    page.goto(f"runs/new?from={first['id']}")
    press(page, "Run")
    assert started_run(idle, page)["not_before"] is None
