"""Forms, filled in as a new user would."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visit, check_accessibility, field, press
from tests.support.buttons import DO_NOTHING, new_template, unique


def save(page):
    press(page, "Save")
    expect(page.get_by_text("Saved the ")).to_be_visible()


@pytest.mark.slow
def test_spaces_and_quotes_around_a_secret_and_a_url_are_dropped(page, server):
    page.goto(f"credentials/new?name={(name := unique('spaced'))}")
    page.get_by_text("Vault passwords and variables").click()
    field(page, "Environment variables").fill("TOKEN = abc \nQUOTED=\"' #$a'\"")
    page.get_by_text("Files, such as").click()
    field(page, "Variable for its path").fill("KUBECONFIG")
    field(page, "File's text").fill("a\nb\n")
    save(page)
    page.goto(f"notifications/new?name={name}")
    field(page, "URL").fill(" http://127.0.0.1:9/hook ")
    save(page)
    server.delete(f"/notifications/{name}")

    lengths = 'printf %s "$TOKEN" | wc -c; printf %s "$QUOTED" | wc -c; wc -c < "$KUBECONFIG"'
    run = server.run(hosts="localhost", module="shell", args=lengths, credential=name)

    assert run.returned("stdout_lines") == [["3", "6", "4"]]


def test_names_are_split_at_commas_and_a_new_freeze_has_no_old_end(new_visit, module_server):
    server = module_server
    server.save("/environments/prod", frozen={"reason": "Old", "until": "2001-01-01T00:00:00Z"})
    page = new_visit(server.url).sign_in(server).page
    page.goto("environments/prod/edit")

    field(page, "Operators").fill("@devs, pia")
    field(page, "Frozen").check()
    field(page, "Reason").fill("Release")
    save(page)

    saved = server.get("/environments/prod").json()
    assert saved["members"] == {"@devs": "operator", "pia": "operator"}
    assert saved["frozen"] == {"reason": "Release", "until": None}


@pytest.mark.parametrize(
    ("kind", "default"), [("integer", 7), ("textarea", "7"), ("secret", "*" * 8)]
)
def test_a_question_keeps_its_default_when_its_type_changes(page, server, kind, default):
    name = new_template(server, DO_NOTHING, survey=[{"name": "size", "default": "7"}])
    page.goto(f"templates/{name}/edit")

    field(page, "Type").select_option(kind)
    save(page)

    assert server.get(f"/templates/{name}").json()["survey"][0]["default"] == default


def test_a_questions_error_stands_at_its_field(page, server):
    name = new_template(server, DO_NOTHING, survey=[{"name": "a"}, {"name": "b"}])
    page.goto(f"templates/{name}/edit")

    field(page, "Variable").last.fill("a")
    press(page, "Save")

    expect(page.locator(".question").last).to_contain_text("The survey asks for a twice.")
    expect(page.locator("#form")).not_to_contain_text("survey.1")


def test_passing_a_choice_sets_nothing_and_a_reload_keeps_what_was_typed(page):
    page.goto("runs/new")
    field(page, "A module").focus()
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(field(page, "Project")).to_have_value("")

    field(page, "Playbook text").fill("- hosts: half")
    page.reload()
    expect(field(page, "Playbook text")).to_have_value("- hosts: half")

    press(page, "Discard it")
    expect(field(page, "A module")).to_be_checked()


def test_a_new_schedule_is_in_the_readers_zone_and_takes_a_rule(browser, server):
    visit = Visit(browser, server.url, timezone_id="Asia/Tokyo").sign_in(server)
    page, name = visit.page, new_template(server, DO_NOTHING)
    page.goto(f"schedules/new?name={name}&template={name}")

    field(page, "An iCalendar rule").check()
    field(page, "Rule").fill("DTSTART:20400102T030000\nRRULE:FREQ=WEEKLY;INTERVAL=2")
    expect(page.locator("#times")).to_contain_text("Mon 16 Jan 2040, 03:00 JST")
    save(page)

    assert server.get(f"/schedules/{name}").json()["next_runs"][0].startswith("2040-01-01T18:00")
    visit.close()


@pytest.mark.slow
def test_the_launch_page_offers_the_chosen_inventorys_hosts(page, server):
    names = [server.save(f"/inventories/{unique(n)}", inventory=[f"{n}1"])["name"] for n in "ab"]
    survey = [
        {"name": "host", "type": "choice", "choices_from": {"hosts": "all"}},
        {"name": "sizes", "type": "data"},
    ]
    run = {"hosts": "all", "module": "debug", "args": {"msg": "{{ [host, sizes, more] }}"}}
    asks = {"ask": ["inventory", "extra_vars"], "inventories": names, "title": "Grow (all)"}
    page.goto(f"templates/{new_template(server, run, survey=survey, **asks)}/launch")

    field(page, "Inventory").select_option(names[1])
    page.locator("select[name='extra_vars.host']").select_option("b1")
    field(page, "sizes").fill("- 1\n- 2")
    field(page, "Other variables").fill("more: true")
    check_accessibility(page)
    press(page, "Launch")

    expect(page.locator("#status")).to_have_text("successful")
    expect(page.get_by_role("heading", level=1)).to_have_text("Grow (all)")
    (result,) = server.all_of(f"/runs/{page.url.split('#')[0].rpartition('/')[2]}/results")
    assert result["result"]["msg"] == ["b1", [1, 2], True]
