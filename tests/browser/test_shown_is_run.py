"""The forms of runs, templates and schedules do what they show, at both widths."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, press
from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import Run

LONG = "W" * 80
SURVEY = [
    {"name": "code", "required": True},
    {"name": "port", "type": "choice", "choices": [80, LONG]},
    {"name": "restart", "type": "boolean"},
    {"name": "share", "type": "number", "default": 0.5, "label": LONG, "help": LONG},
    {"name": "note", "default": "as usual"},
    {"name": "parts", "type": "choices", "choices": ["api", LONG], "default": ["api"]},
]
RUN = DO_NOTHING | {"extra_vars": {"restart": True}}


def started(page, server):
    page.wait_for_url(re.compile(r"/runs/\d+$"))
    return Run(server, {"id": int(page.url.rpartition("/")[2])}).refresh()


@pytest.mark.slow
def test_the_hosts_follow_a_pasted_playbook_and_its_variables(any_page):
    page, matching = any_page, any_page.locator("#matching")
    page.goto("runs/new")
    field(page, "A pasted playbook").check()
    field(page, "Inventory").select_option(":text")
    field(page, "Inventory text").fill(f"a\nb\n{LONG}\n")
    page.get_by_text("Variables", exact=True).click()
    field(page, "Extra variables").fill("target: all")
    field(page, "Playbook text").fill("- hosts: a")
    expect(matching).to_have_text("1 host matches a")

    field(page, "Playbook text").fill("- hosts: '{{ target }}'")
    assert "1 host" not in matching.text_content()
    expect(matching).to_contain_text("3 hosts match")
    check_fits(page)

    field(page, "Extra variables").fill("target: a,b\nrelease: 1.10")
    expect(matching).to_contain_text("2 hosts match")
    expect(page.locator("#form")).to_contain_text("1.10 is read as the number 1.1")


@pytest.mark.slow
def test_edit_and_run_changes_only_what_is_edited(any_page, server):
    page, login = any_page, server.save(f"/credentials/{unique('c')}", username="me")["name"]
    asked = {"module": "debug", "args": "msg=a\nverbosity=0", "hosts": ["localhost"]}
    asked |= {"project": "default", "credential": [login, {"password": "not-for-the-page"}]}
    first = server.start(**asked, vars_text=["a: 1", "b: 2"])

    page.goto(f"runs/new?from={first['id']}")
    expect(field(page, "Arguments")).to_have_value(asked["args"])
    assert "not-for-the-page" not in page.content()
    field(page, "Check mode (dry run)").check()
    press(page, "Run")
    more = field(page, "Other fields of the run request")
    expect(more).to_have_accessible_description(re.compile("Type the value of password"))
    check_fits(page)
    more.fill(more.input_value().replace("********", "typed-again"))
    press(page, "Run")

    assert started(page, server)["request"] == first["request"] | {"check": True}


@pytest.mark.slow
def test_a_question_with_no_default_stays_unanswered(any_page, server):
    page = any_page
    name = server.save(f"/templates/{unique(LONG)}", run=RUN, survey=SURVEY, description=LONG)
    page.goto(f"templates/{name['name']}/launch")
    expect(field(page, "port").locator(":checked")).to_have_text("No answer")
    expect(field(page, "restart").locator(":checked")).to_have_text("Default: yes")
    field(page, "code").fill("007")
    field(page, "note").clear()
    page.get_by_role("spinbutton").fill("1.10")
    check_fits(page)
    check_accessibility(page)

    press(page, "Launch")

    answers = {"restart": True, "code": "007", "share": 1.1, "note": "", "parts": ["api"]}
    assert started(page, server)["request"]["extra_vars"] == answers
    expect(page.locator("#notices")).to_contain_text("1.10 is read as the number 1.1")


@pytest.mark.slow
def test_a_schedule_follows_the_defaults_and_a_renamed_question_warns(any_page, server):
    page, name = any_page, unique(LONG)
    template = server.save(f"/templates/{unique(LONG)}", run=RUN, survey=SURVEY)["name"]
    page.goto(f"schedules/new?template={template}&cron=@yearly")
    field(page, "Name").fill(name)
    field(page, "code").fill("007")
    field(page, "restart").select_option("No")
    expect(field(page, "note")).to_have_attribute("placeholder", "Default: as usual")
    check_fits(page)
    press(page, "Save")
    page.wait_for_url("schedules")
    check_fits(page)
    assert server.get(f"/schedules/{name}").json()["extra_vars"] == {
        "code": "007",
        "restart": False,
    }

    page.goto(f"templates/{template}/edit")
    check_fits(page)
    field(page, "Variable").first.fill("release")
    press(page, "Save")
    expect(page.locator("#notices")).to_contain_text(f"The schedule {name} cannot launch")
    check_fits(page)

    page.goto(f"schedules/{name}/edit")
    expect(page.locator("#answers")).to_contain_text("no longer asks for code")


@pytest.mark.slow
def test_a_template_is_copied_with_its_secrets_but_not_its_webhook(any_page, server):
    page, run = any_page, DO_NOTHING | {"secret_vars": {"token": "a-stored-secret"}}
    name = new_template(server, run, survey=SURVEY[1:], webhook={"secret": "s"})
    page.goto(f"templates?q={name}")
    page.get_by_role("row", name=name).get_by_role("link", name="Copy").click()
    field(page, "Name of the copy").fill(name)
    press(page, "Copy")
    expect(page.locator("#name-errors")).to_contain_text("Another template has this name")
    check_fits(page)
    field(page, "Name of the copy").fill(f"{name} 2")
    press(page, "Copy")

    expect(page.get_by_role("heading", name=f"{name} 2")).to_be_visible()
    original, copy = (server.get(f"/templates/{each}").json() for each in (name, f"{name} 2"))
    assert (copy["run"], copy["survey"]) == (original["run"], original["survey"])
    assert copy["webhook_url"] is None
