import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, follow_folded
from tests.support.buttons import DO_NOTHING, deliver, new_template, push_payload, unique
from tests.support.buttons import as_github as signed
from tests.support.client import Run
from tests.support.requests import local_hosts
from tests.support.users import new_user

SURVEY = [
    {"name": "code", "label": "Release <b>code</b>", "required": True, "pattern": r"\d+"},
    {"name": "notes", "type": "textarea", "default": ""},
    {"name": "restart", "type": "boolean", "default": True, "help": "Restarts the app."},
    {"name": "count", "type": "integer", "default": 0, "min": 0},
    {"name": "share", "type": "number"},
    {"name": "port", "type": "choice", "choices": [80, 443]},
    {"name": "parts", "type": "choices", "choices": ["api", "a, b"], "default": ["api"]},
    {"name": "token", "type": "secret", "default": "stored-secret"},
]
SAID = "{{ [code, notes, restart, count, share, port, parts, token | length] }}"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def run_on(page, server):
    page.wait_for_url(re.compile(r"/runs/\d+$"))
    return Run(server, {"id": int(page.url.rpartition("/")[2])})


@pytest.mark.slow
def test_an_operator_launches_through_the_survey_and_an_admin_approves(server, new_visit, page):
    hosts = local_hosts("a", "b")
    saved = {"hosts": "all", "inventory": hosts, "module": "debug", "args": {"msg": SAID}}
    name = new_template(server, saved, survey=SURVEY, ask=["limit", "check"], approval=True)
    theirs = new_visit(server.url).sign_in(server, new_user(server, "operator").name).page
    theirs.goto("templates")
    expect(theirs.get_by_role("link", name="Edit")).to_have_count(0)
    theirs.get_by_role("link", name=name).click()

    code = theirs.get_by_label("Release <b>code</b>")
    code.fill("seven")
    theirs.get_by_label("notes").fill("{{ 6 * 7 }}\nsecond line")
    theirs.get_by_label("restart").uncheck()
    theirs.get_by_label("share").fill("0.5")
    theirs.get_by_label("port").select_option("443")
    theirs.get_by_label("a, b").check()
    theirs.get_by_label("Limit").fill("b")
    press(theirs, "Ask for approval")
    expect(code).to_have_accessible_description(re.compile("must match"))
    check_accessibility(theirs)
    code.fill("007")
    press(theirs, "Ask for approval")
    run = run_on(theirs, server)
    expect(theirs.get_by_role("heading", name="Waiting for approval")).to_be_visible()
    expect(theirs.get_by_role("button", name="Approve")).to_have_count(0)

    page.goto(f"runs/{run['id']}")
    expect(page.get_by_role("region", name="Waiting for approval")).to_contain_text("code: '007'")
    assert "stored-secret" not in page.content() + theirs.content()
    press(page, "Approve")

    expect(theirs.locator("#status")).to_have_text("successful")
    expect(theirs.get_by_text("Approved by admin")).to_be_visible()
    assert run.returned("msg") == [
        ["007", "{{ 6 * 7 }}\nsecond line", False, 0, 0.5, 443, ["api", "a, b"], 13]
    ]


@pytest.mark.slow
@pytest.mark.slow
def test_a_template_with_a_survey_and_a_webhook_is_built_in_the_form(server, page):
    name = unique("built")
    page.goto("templates/new")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Playbook", exact=True).fill("hello.yml")
    for variable in ("gone", "second", "ansible_host"):
        press(page, "Add a question")
        page.get_by_label("Variable", exact=True).last.fill(variable)
    last = page.locator(".question").last
    last.get_by_label("Type").select_option("choice")
    last.get_by_label("Choices").fill("007\nb\n")
    last.get_by_label("Default", exact=True).fill("007")
    last.get_by_role("button", name="Move up").click()
    page.get_by_role("button", name="Remove").first.click()
    page.get_by_label("Launch on a push").check()
    secret = page.get_by_label("Webhook secret").input_value()
    press(page, "Save")

    first = page.get_by_label("Variable", exact=True).first
    expect(first).to_have_accessible_description(re.compile("Ansible's own"))
    check_accessibility(page)
    first.fill("first")
    press(page, "Save")
    expect(page.get_by_text(f"Saved the template {name}")).to_be_visible()

    assert server.get(f"/templates/{name}").json()["survey"] == [
        {"name": "first", "type": "choice", "choices": ["007", "b"], "default": "007"},
        {"name": "second"},
    ]
    body = push_payload("https://example.com/a.git", "a" * 40, "refs/heads/<other>")
    assert deliver(server, name, body, signed(body, secret)).status_code == 200
    page.goto(f"templates/{name}/edit")
    expect(page.locator("#deliveries")).to_contain_text("does not run for <other>")


def test_saving_the_form_unchanged_loses_nothing(server, page):
    saved = {
        "hosts": "all",
        "tasks": [{"debug": {"msg": "no"}, "vars": {"ansible_password": "first"}}],
        "inventory": local_hosts("a", password="second"),
        "credential": {"username": "me", "password": "third"},
        "secret_vars": {"a": "fourth"},
        "extra_vars": {"when": "2030-01-01", "code": "007", "on": False},
        "tags": ["a", "b"],
        "become": True,
    }
    survey = [{"type": "text"} | each | {"required": False} for each in SURVEY]
    hook = {"secret": "fifth", "branches": ["a", "b/*"], "tags": []}
    name = new_template(server, saved, survey=survey, ask=["tags"], webhook=hook)
    before = server.get(f"/templates/{name}").json()

    page.goto(f"templates/{name}/edit")
    press(page, "Save")
    expect(page.get_by_text(f"Saved the template {name}")).to_be_visible()

    after = server.get(f"/templates/{name}").json()
    assert after | {"updated_at": None} == before | {"updated_at": None}


def test_a_past_run_is_saved_as_a_template(server, page):
    run = server.start(template=new_template(server, approval=True))
    run.post("cancel")
    name = unique("kept")

    page.goto(f"runs/{run.wait()['id']}")
    follow_folded(page, "Save as template")
    page.get_by_label("Name").fill(name)
    press(page, "Save")

    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.get_by_label("Module", exact=True)).to_have_value(DO_NOTHING["module"])
