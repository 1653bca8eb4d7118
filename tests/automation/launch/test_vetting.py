"""Which first dry runs need approval, where pushes, reruns and pipelines bring their commits."""

import json

import pytest

from tests.support.buttons import HOOK_SECRET, deliver, push_payload
from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.pipelines import run_of
from tests.support.team import Stage, waiting_apply

SITE = {
    "site.yml": json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"debug": None}]}])
}
WAITS = ("waiting", "approval")


@pytest.fixture
def stage(module_server, tmp_path):
    made = Stage(module_server, tmp_path, approval=True, hosts=("web1",), dry_run_first=True)
    made.repository = Repository(tmp_path / "app", SITE)
    module_server.save(f"/projects/{made.name}", git_url=made.repository.url)
    made.request = {"project": made.name, "playbook": "site.yml", "inventory": made.name}
    made.hook = {"secret": HOOK_SECRET, "branches": ["*"]}
    made.save_template(made.request, ask=["ref"], webhook=made.hook)
    return made


def push(stage, commit, branch):
    body = push_payload(stage.repository.url, commit, f"refs/heads/{branch}")
    started = expect(deliver(stage.server, stage.name, body), 202)
    return Run(stage.server, {"id": started["run_id"]}).refresh()


@pytest.mark.slow
@pytest.mark.slow
def test_a_push_and_its_rerun_go_first_only_on_the_templates_own_branch(stage):
    older = stage.repository.commit
    stage.repository.push({"a": "1"})
    own = push(stage, older, "main")
    other = push(stage, stage.repository.push({"b": "1"}, branch="mine"), "mine")

    assert own.wait()["status"] == own.rerun()["status"] == "successful"
    assert other.outcome == WAITS
    expect(other.post("cancel"), 202)
    assert Run(stage.server, expect(other.wait().post("rerun"), 202)).outcome == WAITS


def test_approving_another_ref_says_nothing_of_the_one_that_an_editor_has_chosen(stage):
    stage.repository.push({"a": "1"}, branch="mine")
    stage.lead.save(f"/templates/{stage.name}", run=stage.request | {"ref": "mine"}, ask=["ref"])
    decoy = stage.dev.start(template=stage.name, ref="main")
    expect(stage.approve(decoy), 202)
    expect(stage.approve(waiting_apply(decoy)), 202)

    assert stage.dev.start(template=stage.name).outcome == WAITS


@pytest.mark.slow
def test_an_editors_change_to_what_the_template_uses_holds_a_pipelines_step(stage):
    steps = [{"name": "deploy", "template": stage.name}]
    stage.server.save(f"/templates/{stage.name}-release", steps=steps)
    hosts = {"all": {"hosts": {"web1": None}, "vars": stage.variables | {"more": 1}}}
    stage.lead.save(f"/inventories/{stage.name}", inventory=hosts, environment=stage.name)

    pipeline = stage.dev.start(template=f"{stage.name}-release")
    dry = run_of(pipeline, "deploy", "waiting")

    assert dry["check"] and f"saved the inventory {stage.name}" in dry["message"]
    expect(stage.approve(dry), 202)
    expect(stage.approve(waiting_apply(dry)), 202)
    assert pipeline.wait()["status"] == "successful"


def test_a_template_outside_the_sandbox_runs_only_its_own_ref(stage):
    run = stage.request | {"sandbox": False}
    refused = stage.server.refusal(f"/templates/{stage.name}", "PUT", run=run, ask=["ref"])
    stage.save_template(run, ask=[], webhook=stage.hook)

    commit = stage.repository.push({"a": "1"}, branch="mine")
    answer = deliver(
        stage.server, stage.name, push_payload(stage.repository.url, commit, "refs/heads/mine")
    )

    assert "cannot choose the `ref`" in refused["ask"]
    assert "only commits of its own ref" in answer.text


def test_the_approver_reads_why_a_dry_run_waits(stage):
    stage.repository.push({"a": "1"}, branch="mine")

    run = stage.dev.start(template=stage.name, ref="mine")

    page = stage.boss.get(f"{stage.server.url}{run.path}").text
    assert "needs approval too, because it does not run" in page and "acts for real" in page


def test_nothing_that_an_editor_saved_runs_outside_the_sandbox(stage):
    hosts = {"all": {"hosts": {"web1": None}, "vars": stage.variables | {"more": 1}}}
    stage.lead.save(f"/inventories/{stage.name}", inventory=hosts, environment=stage.name)
    stage.save_template(stage.request | {"sandbox": False})

    refused = expect(stage.dev.post("/runs", json={"template": stage.name}), 409)

    assert f"an editor last saved the inventory {stage.name}" in refused["detail"]
    stage.save_inventory()
    assert stage.dev.run(template=stage.name)["sandboxed"] is False


def test_a_document_that_an_editor_applies_needs_vetting_too(module_server, tmp_path):
    stage = Stage(module_server, tmp_path, approval=True, dry_run_first=True)
    stage.save_template()
    edited = {"run": {"module": "ping", "hosts": "all", "inventory": stage.name}}

    expect(stage.lead.post("/config", json={"templates": {stage.name: edited}}), 200)

    assert "since an editor saved" in stage.dev.start(template=stage.name)["message"]
