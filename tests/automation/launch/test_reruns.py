from types import SimpleNamespace

import pytest

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.requests import local_hosts
from tests.support.users import new_user

PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: "VERSION {{ note }}"}
      failed_when: inventory_hostname != 'good'
"""


@pytest.fixture(scope="module")
def past(server, tmp_path_factory):
    """An operator's failed run of a template that asks for no field. Its branch has moved on."""
    files = {"site.yml": PLAYBOOK.replace("VERSION", "old")}
    repository = Repository(tmp_path_factory.mktemp("reruns") / "ops", files)
    project = server.save(f"/projects/{unique('ops')}", git_url=repository.url)["name"]
    hosts = local_hosts("good", "bad", "outside")
    saved = {"project": project, "playbook": "site.yml", "inventory": hosts, "limit": "good,bad"}
    name = new_template(server, saved, survey=[{"name": "note"}])
    run = new_user(server, "operator").run(template=name, extra_vars={"note": "{{ 1 }}"})
    repository.push({"site.yml": PLAYBOOK.replace("VERSION", "new")})
    return SimpleNamespace(run=run, saved=saved)


def test_a_rerun_carries_the_commit_and_the_failed_hosts_though_nothing_is_asked(past):
    failed_only = past.run.rerun(only="failed")
    once_more = failed_only.rerun()

    for run in (failed_only, once_more):
        assert (run["commit"], run["name"]) == (past.run["commit"], past.run["name"])
        assert (list(run["recap"]), run.returned("msg")) == (["bad"], ["old {{ 1 }}"])


@pytest.mark.parametrize(
    "change",
    [{"ref": "main"}, {"limit": "outside"}, {"check": True}, {"start_at_task": "debug"}],
    ids=lambda change: next(iter(change)),
)
def test_a_rerun_sets_only_what_the_template_asks_for(past, change):
    assert list(past.run.client.refusal(f"{past.run.path}/rerun", **change)) == list(change)


def test_a_viewer_cannot_rerun(server, past):
    expect(new_user(server, "viewer").post(f"{past.run.path}/rerun"), 403)


def test_a_rerun_follows_the_rules_that_the_template_has_now(server):
    name = new_template(server, ask=["tags"], survey=[{"name": "a"}], approval=True)
    new_user(server, "editor")
    first = server.start(template=name, tags="risky", extra_vars={"a": "1"})
    second = Run(server, expect(first.post("rerun"), 202))
    assert second.outcome == ("waiting", "approval")
    for run in (first, second):
        expect(run.post("cancel"), 202)

    server.save(f"/templates/{name}", run=DO_NOTHING)
    assert server.refusal(f"{first.path}/rerun").keys() == {"tags", "extra_vars.a"}

    expect(server.delete(f"/templates/{name}"), 204)
    assert list(server.refusal(f"{first.path}/rerun")) == ["template"]
