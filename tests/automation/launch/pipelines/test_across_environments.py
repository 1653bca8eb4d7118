import json
from types import SimpleNamespace

import pytest

from tests.support.client import Run, expect
from tests.support.pipelines import Works, run_of, statuses
from tests.support.receiver import Receiver
from tests.support.team import Stage
from tests.support.users import new_user
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
MARK = "xyzzy"


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def team(server, tmp_path):
    """`prod.dev` may launch in both environments, and `staging.dev` knows only of one."""
    works = Works(server, tmp_path)
    staging = Stage(server, tmp_path, hosts=["test1"])
    prod = Stage(server, tmp_path, approval=True, hosts=[f"{MARK}1"])
    staging.change(members=staging.rules["members"] | {prod.dev.name: "operator"})
    first = on(staging, works, "staging")
    on_prod = {"inventory": prod.name, "hosts": "all"}
    last = works.step(MARK, ["note"], {"found": MARK}, run=on_prod, ask=["check"])
    undo = works.step(f"undo {MARK}", run=on_prod, when="failure")
    name = works.pipeline(first, last, undo, survey=[{"name": "note"}])
    return SimpleNamespace(works=works, staging=staging, prod=prod, name=name)


def on(stage, works, name):
    return works.step(name, run={"inventory": stage.name, "hosts": "all"})


def test_a_viewer_gets_only_the_steps_that_they_may_see(server, team):
    partial, outsider = team.staging.lead, new_user(server, "editor")
    team.works.spoil(MARK)
    with Receiver() as receiver:
        told = {"url": receiver.url, "on": ["failed"], "environment": team.staging.name}
        partial.save(f"/notifications/{team.name}", **told)
        run = team.prod.dev.start(template=team.name, extra_vars={"note": MARK})
        expect(team.prod.approve(run_of(run, MARK, "waiting")), 202)
        seen = Run(partial, run)
        live = list(seen.stream())
        message = receiver.wait_for(1).json

    assert MARK in run.wait()["message"] and MARK in run.log() and run["outputs"]
    assert statuses(seen.refresh()) == {"staging": "successful"} and "Do staging" in seen.log()
    assert live == seen.events() and len(live) == len(run.events())
    paths = [f"{run.path}/{part}" for part in ("steps", "export.json", "junit.xml", "hits?q=xyz")]
    paths += ["/runs", "/runs.csv", "/runs?q=xyz", "/templates", f"/templates/{team.name}"]
    answers = [partial.get(path).raise_for_status().text for path in paths]
    answers += [partial.get(f"{server.url}{run.path}{each}").text for each in ("", "/feed")]
    said = json.dumps([seen, live, message, answers])
    assert MARK not in said and team.prod.name not in said
    for path in (run.path, f"{run.path}/log", f"/templates/{team.name}"):
        expect(outsider.get(path), 404)
    assert outsider.all_of("/runs", template=team.name) == []
    for refused in (partial.delete(run.path), seen.post("rerun")):
        assert team.prod.name not in expect(refused, 403)["detail"]


def test_who_could_not_run_some_step_is_refused_at_the_start(server, team):
    launch = {"template": team.name}

    refused = expect(team.staging.dev.post("/runs", json=launch), 403)["detail"]
    team.prod.change(frozen={"reason": "Stocktaking"})
    frozen = expect(team.prod.dev.post("/runs", json=launch), 409)["detail"]

    assert MARK not in refused and f"Step {MARK}" in frozen and "Stocktaking" in frozen
    assert server.all_of("/runs", template=team.name) == []


def test_a_step_has_the_rights_that_the_launcher_has_by_then(server, team):
    team.staging.change(approvers=[team.staging.boss.name])
    run = Run(server, team.prod.dev.start(template=team.name))
    step = run_of(run, "staging", "waiting")

    team.prod.change(members={team.prod.dev.name: "viewer"})
    expect(team.staging.approve(step), 202)

    assert run.wait().outcome == ("canceled", "launcher_gone") and team.works.done == ["staging"]


def test_a_refusal_names_the_step_that_is_outside_of_the_launchers_environments(team):
    name = team.works.pipeline(team.works.step("build"), on(team.staging, team.works, "deploy"))

    refused = expect(team.staging.dev.post("/runs", json={"template": name}), 403)["detail"]

    assert refused.startswith("Step build runs outside of all environments. This needs")


def test_a_step_whose_inventory_has_come_into_an_environment_says_so(server, team):
    path, hosts = f"/inventories/{team.name}", ["late1"]
    server.save(path, inventory=hosts)
    late = team.works.step("late", run={"inventory": team.name, "hosts": "all"})
    run = server.start(template=team.works.pipeline(on(team.prod, team.works, "first"), late))
    first = run_of(run, "first", "waiting")

    server.save(path, inventory=hosts, environment=team.staging.name)
    expect(team.prod.approve(first), 202)

    assert "late failed: It has come into another environment" in run.wait()["message"]
    assert run.rerun(only="failed", other_hosts=True)["status"] == "successful"


def test_a_step_with_a_rollback_is_approved_only_where_that_is_shown(server, team):
    run = Run(server, team.prod.dev.start(template=team.name))
    step, boss = run_of(run, MARK, "waiting"), team.prod.boss
    graph, review = (boss.get(server.url + each.path).text for each in (run, step))

    assert f"{step.path}/approve" not in graph and f"Its rollback: undo {MARK}" in review
    expect(boss.post(f"{step.path}/reject"), 202)


def test_steps_keep_their_order_on_the_page_when_one_between_them_is_hidden(server, team):
    steps = team.works.step("build"), on(team.staging, team.works, "test")
    run = server.start(template=team.works.pipeline(*steps, on(team.prod, team.works, "ship")))
    step = run_of(run, "ship", "waiting")

    page = team.prod.boss.get(server.url + run.path).text

    assert page.partition('id="graph"')[2].partition("</section>")[0].count("<ul>") == 2
    step.post("cancel")


def test_a_step_goes_through_its_dry_run_and_waits_out_a_freeze(team):
    team.prod.change(dry_run_first=True)
    run = team.prod.dev.start(template=team.name)
    team.prod.change(frozen={"reason": "Stocktaking"})

    applying = run_of(run, MARK, "waiting")
    expect(team.prod.approve(applying), 202)
    applying.wait_for(reason="frozen")
    team.prod.change(frozen=None)

    assert run.wait()["status"] == "successful" and run.log().count(f"STEP [{MARK}]") == 2
    assert applying["applies"] and applying["parent"] == run["id"] and not applying["check"]


def test_a_schedule_launches_it_and_a_refusal_stays_in_its_environment(server, team):
    path = f"/schedules/{team.name}"
    server.save(path, template=team.name, cron="@yearly")
    expect(team.staging.lead.put(path, json={"template": team.name, "cron": "@daily"}), 403)

    def fire():
        count = len(server.all_of(f"{path}/firings"))
        due = "UPDATE schedules SET due_at = datetime('now') || '.000000' WHERE name = ?"
        server.sql(due, team.name)
        return wait_for(lambda: server.all_of(f"{path}/firings")[: -count or None], "a firing")[0]

    team.prod.change(frozen={"reason": MARK})
    assert MARK in fire()["message"]
    assert MARK not in team.staging.lead.get(f"{path}/firings").raise_for_status().text
    team.prod.change(frozen=None)
    run = Run(server, {"id": fire()["run_id"]})
    expect(team.prod.approve(run_of(run, MARK, "waiting")), 202)
    assert run.wait()["status"] == "successful"


def test_nobody_approves_a_pipeline_of_which_they_see_only_a_part(server, team):
    path = f"/templates/{team.name}"
    server.save(path, **server.get(path).json() | {"approval": True})
    editor = team.staging.lead
    run = team.prod.dev.start(template=team.name)

    assert "every step" in expect(editor.post(f"{run.path}/approve"), 403)["detail"]
    assert f"{run.path}/approve" not in editor.get(f"{server.url}{run.path}").text
    team.prod.change(members=team.prod.rules["members"] | {editor.name: "viewer"})
    assert f"{run.path}/reject" in editor.get(f"{server.url}{run.path}").text
    expect(editor.post(f"{run.path}/reject"), 202)
