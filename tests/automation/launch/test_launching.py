"""Launch input is data, and stays inside the template."""

import json
from types import SimpleNamespace

import pytest

from tests.support.ansible_version import computed
from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import Run, expect
from tests.support.machine import files_under
from tests.support.requests import local_hosts
from tests.support.users import new_token, new_user

SUM = "{{ 6 * 7 }}"
PLAYS = """
- hosts: all, localhost
  gather_facts: false
  vars_prompt: [{name: typed, private: false}]
  tasks:
    - debug:
        msg:
          answers: ["{{ code }}", "{{ flag }}", "{{ count }}", "{{ note }}", "{{ parts }}"]
          own: ["{{ product }}", "{{ greeting }}", "{{ typed }}"]
          options: ["{{ ansible_run_tags }}", "{{ ansible_skip_tags }}"]
          secrets: ["{{ token }}", "{{ saved }}", "{{ ansible_become_password }}"]
          lengths: ["{{ token | length }}", "{{ ansible_become_password | length }}"]
      tags: always
"""
SURVEY = [
    {"name": "code", "required": True},
    {"name": "flag", "type": "boolean", "default": True},
    {"name": "count", "type": "integer", "default": 3},
    {"name": "note", "type": "textarea"},
    {"name": "parts", "type": "choices", "choices": [SUM, "b"]},
    {"name": "token", "type": "secret"},
]
SECRETS = ("typed-{{ 1 }}-secret", "saved-secret", "become-{{ -secret")


@pytest.fixture(scope="module")
def operator(server):
    return new_user(server, "operator")


@pytest.fixture(scope="module")
def launched(server, operator):
    own = {"product": SUM, "greeting": "Hi {{ note }}", "ansible_become_password": SECRETS[2]}
    saved = {
        "plays": PLAYS,
        "inventory": local_hosts("a", "b", "outside"),
        "limit": "a,b",
        "extra_vars": own,
        "secret_vars": {"saved": SECRETS[1]},
    }
    name = new_template(server, saved, survey=SURVEY, ask=["limit", "tags", "skip_tags", "name"])
    run = operator.start(
        template=name,
        extra_vars={"code": "007", "flag": False, "note": SUM, "parts": [SUM], "token": SECRETS[0]},
        limit="a,outside,localhost",
        tags=SUM,
        skip_tags="{{ 7 * 7 }}",
        name=SUM,
    ).wait_for(reason="prompt")
    folder = server.instance / "runs" / str(run["id"])
    files = b"".join(files_under(folder).values())
    expect(run.post("answer", id=run["prompt"]["id"], answer=SUM), 202)
    assert run.wait().outcome == ("successful", None), run.log()
    return SimpleNamespace(run=run, said=run.returned("msg")[0], files=files, template=name)


def test_answers_keep_their_types_and_are_never_templated(launched):
    assert launched.said["answers"] == ["007", False, 3, SUM, [SUM]]
    assert launched.said["options"] == [[SUM], ["{{ 7 * 7 }}"]]
    assert (launched.run["name"], launched.run["template"]) == (SUM, launched.template)


def test_only_the_templates_own_variables_are_templated(launched):
    assert launched.said["own"] == [computed(42), f"Hi {SUM}", SUM]


def test_a_limit_narrows_the_template_and_cannot_widen_it(launched):
    assert list(launched.run["recap"]) == ["a"]


def test_secrets_reach_the_playbook_and_nothing_else(server, launched):
    stored = b"".join(path.read_bytes() for path in server.instance.glob("playdeck.db*"))
    shown = json.dumps([launched.run, launched.run.events()]).encode()

    assert launched.said["lengths"] == [computed(len(SECRETS[0])), computed(len(SECRETS[2]))]
    assert launched.said["secrets"] == ["********"] * 3
    assert launched.run["request"]["secret_vars"] == {"saved": "********", "token": "********"}
    assert b"ANSIBLE_VAULT" in launched.files
    for secret in SECRETS:
        assert secret.encode() not in stored + shown + launched.files


@pytest.mark.parametrize(
    "field",
    [
        {"hosts": "localhost"},
        {"inventory": ["elsewhere"]},
        {"inventory_text": "elsewhere"},
        {"credential": "any"},
        {"project": "default"},
        {"args": "id"},
        {"become": True},
        {"check": False},
        {"ref": "other"},
        {"start_at_task": "later"},
        {"secret_vars": {"token": "a"}},
    ],
    ids=lambda field: next(iter(field)),
)
def test_a_field_that_is_not_asked_for_is_refused_even_to_an_admin(server, launched, field):
    request = {"template": launched.template, "extra_vars": {"code": "1"}} | field

    assert list(server.refusal(**request)) == list(field)
    assert list(server.refusal("/runs/preview", **request)) == list(field)


def test_every_fault_in_the_answers_is_named(operator, launched):
    answers = {"ansible_host": "elsewhere", SUM: 1, "product": 1, "cont": 1, "note": {"a": SUM}}

    errors = operator.refusal(template=launched.template, extra_vars=answers)

    assert errors.keys() == {f"extra_vars.{name}" for name in [*answers, "code"]}
    assert "`count`" in errors["extra_vars.cont"]


@pytest.mark.parametrize("limit", ["", "[", SUM, "@hosts", "a:@hosts", "a @hosts", "a]@hosts"])
def test_a_limit_is_never_a_file_a_template_or_empty(operator, launched, limit):
    assert list(operator.refusal(template=launched.template, limit=limit)) == ["limit"]


def test_a_limit_does_not_add_the_server_to_a_template_with_no_limit(server, operator):
    saved = {"hosts": "all", "module": "debug", "inventory": local_hosts("a", "b")}
    request = {"template": new_template(server, saved, ask=["limit"]), "limit": "b,localhost"}

    assert expect(operator.post("/runs/preview", json=request), 200)["hosts"] == ["b"]


def test_an_answer_does_not_put_a_play_on_the_server(server, operator):
    plays = [
        {"hosts": hosts, "gather_facts": False, "tasks": [{"debug": {"msg": hosts}}]}
        for hosts in ("localhost", "{{ target }}")
    ]
    saved = {"plays": plays, "inventory": local_hosts("a")}
    name = new_template(server, saved, survey=[{"name": "target"}])

    run = operator.run(template=name, extra_vars={"target": "a,127.0.0.1"})

    assert (run["status"], run.returned("msg")) == ("error", ["localhost"])
    assert "not in the inventory" in run["message"]


def test_an_operator_runs_nothing_but_templates(operator):
    expect(operator.post("/runs", json=DO_NOTHING), 403)
    assert "no template" in operator.refusal(template="missing")["template"]


def test_a_token_for_some_templates_reaches_only_those(server, launched):
    mine = new_template(server, approval=True)
    token = new_token(server, "admin", templates=[mine])

    for path in ("/runs", "/runs/preview"):
        for request in (DO_NOTHING, {"template": launched.template}, {"template": "missing"}):
            expect(token.post(path, json=request), 403)
    expect(token.post(f"{launched.run.path}/rerun"), 403)
    expect(token.get(f"/templates/{launched.template}/survey"), 403)

    assert expect(token.get(f"/templates/{mine}/survey"), 200)["approval"] is True
    assert expect(token.post("/runs/preview", json={"template": mine}), 200)["tasks"] == ["debug"]
    first = token.start(template=mine)
    for run in (first, Run(token, expect(first.post("rerun"), 202))):
        expect(run.post("cancel"), 202)


def test_a_repeated_launch_gets_the_first_run_back(server, operator):
    request = {"template": new_template(server, approval=True)}
    key = {"Idempotency-Key": unique("key")}

    first, second = (expect(operator.post("/runs", json=request, headers=key), 202) for _ in "12")

    assert first["id"] == second["id"]
    expect(Run(operator, first).post("cancel"), 202)
