"""A rollback runs when it is needed, and never over a later release."""

from types import SimpleNamespace

import pytest

from tests.support.buttons import new_template
from tests.support.client import Run, expect
from tests.support.pipelines import run_of, statuses
from tests.support.team import Stage, conflict, waiting_apply


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def new_release(server, works, tmp_path, gate):
    """`build`, then `deploy`, `verify` and `undo` on a stage. One of them can wait at the gate."""

    def make(slow=None, undo=(), **rules):
        stage = Stage(server, tmp_path, hosts=["web1"], **rules)
        there = {"inventory": stage.name, "hosts": "all"}
        steps = [
            works.step(name, ["version"], first=[gate.task] * (name == slow), run=there)
            for name in ("deploy", "verify", "undo")
        ]
        steps[-1] |= {"when": "failure", **dict(undo)}
        name = works.pipeline(*steps, survey=[{"name": "version"}])

        def start(version="1"):
            return Run(server, stage.dev.start(template=name, extra_vars={"version": version}))

        return SimpleNamespace(stage=stage, steps=steps, name=name, start=start)

    return make


@pytest.mark.slow
@pytest.mark.parametrize(("needs_only", "undo"), [(False, "successful"), (True, "skipped")])
def test_a_failed_deploy_is_rolled_back_though_its_test_was_skipped(
    new_release, works, needs_only, undo
):
    works.spoil("deploy")

    run = new_release(undo={"needs_only": needs_only}).start().wait()

    assert statuses(run) == {"deploy": "failed", "verify": "skipped", "undo": undo}


def test_a_failure_on_another_inventory_rolls_nothing_back(new_release, works):
    release = new_release()
    works.spoil("build")

    run = release.stage.server.run(template=works.pipeline(works.step("build"), *release.steps))

    assert statuses(run)["undo"] == "skipped"


@pytest.mark.slow
def test_going_on_repeats_what_was_undone_and_only_once(server, new_release, works):
    release = new_release()
    works.spoil("verify")
    failed = server.run(template=works.pipeline(works.step("build"), *release.steps))
    works.mend("verify")
    assert "Go on, and repeat deploy" in server.get(server.url + failed.path).text

    again = failed.rerun(only="failed")

    assert [each.split()[0] for each in works.done] == [
        "build",
        "deploy",
        "verify",
        "undo",
        "deploy",
        "verify",
    ]
    assert (again["status"], failed.refresh()["continued_in"]) == ("successful", again["id"])
    assert f"continued already, in run {again['id']}" in conflict(
        failed.post("rerun", only="failed")
    )
    page = server.get(server.url + failed.path).text
    assert "It goes on in" in page and "Go on, and" not in page


@pytest.mark.slow
def test_it_does_not_go_on_past_a_step_whose_work_a_later_release_has_replaced(server, works):
    changing = works.step("deploy", first=[{"debug": {}, "changed_when": True}])
    name = works.pipeline(changing, works.step("verify"))
    works.spoil("verify")
    older, newer = server.run(template=name), server.run(template=name)
    newer = newer.rerun(only="failed")
    works.mend("verify")

    assert "has been on its hosts since" in conflict(older.post("rerun", only="failed"))
    assert newer.rerun(only="failed")["status"] == "successful"


@pytest.mark.slow
@pytest.mark.parametrize("is_repeated_whole", [False, True])
def test_going_on_still_names_a_steps_lost_handler(server, works, is_repeated_whole):
    spoiled = f"'{works.folder}/deploy' is exists"
    tasks = [
        {"debug": {}, "changed_when": spoiled, "notify": "restart"},
        {"fail": {}, "when": spoiled},
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    plays = [play | {"handlers": [{"name": "restart", "debug": {}}]}]
    deploy = {"name": "deploy", "template": new_template(server, {"plays": plays})}
    undo = [works.step("undo", when="failure")] if is_repeated_whole else []
    works.spoil("deploy")
    failed = server.run(template=works.pipeline(deploy, *undo))
    works.mend("deploy")

    again = failed.rerun(only="failed")

    assert again["status"] == "successful" and 'have not run: "restart"' in again["message"]


def test_a_green_pipeline_repeats_what_its_steps_remark(server, works):
    rescued = {"block": [{"fail": {}}], "rescue": [{"debug": {}}]}

    run = server.run(template=works.pipeline(works.step("deploy", first=[rescued])))

    assert run["message"] == "Step deploy: The playbook rescued a failure on localhost."


@pytest.mark.slow
def test_the_approved_rollback_needs_no_approval_thaw_or_launcher(server, new_release, works, gate):
    release = new_release("deploy", approval=True)
    stage, run = release.stage, release.start()
    works.spoil("deploy")
    deploy = run_of(run, "deploy", "waiting")
    assert deploy["message"] == "Approving it also approves its rollback: undo."
    assert "Do undo" in stage.boss.get(server.url + deploy.path).text
    expect(stage.approve(deploy), 202)
    gate.wait_until_reached()

    stage.change(frozen={"reason": "Sale"}, dry_run_first=True)
    expect(server.delete(f"/users/{stage.dev.name}"), 204)
    gate.open()

    assert statuses(run.wait())["undo"] == "successful" and works.done == ["deploy 1", "undo 1"]
    assert not run_of(run, "undo")["check"]


@pytest.mark.slow
def test_the_steps_templates_are_those_of_the_launch(server, new_release, works):
    release = new_release(approval=True, dry_run_first=True)
    run = release.start()
    deploy = run_of(run, "deploy", "waiting")

    for step in release.steps:
        other = {"module": "fail", "hosts": "all", "inventory": release.stage.name}
        assert "warnings" not in server.save(f"/templates/{step['template']}", run=other)
    expect(release.stage.approve(deploy), 202)

    dry = run_of(run, "verify", "waiting")
    assert "has been changed since the pipeline" in dry["message"]
    expect(release.stage.approve(dry), 202)
    expect(release.stage.approve(waiting_apply(dry)), 202)
    assert run.wait()["status"] == "successful" and works.done[-1] == "verify 1"


@pytest.mark.slow
def test_a_later_release_waits_until_the_earlier_has_tested_and_rolled_back(
    new_release, works, gate
):
    release = new_release("verify")
    works.spoil("verify")
    first = release.start("1")
    gate.wait_until_reached()
    second = release.start("2")
    run_of(second, "deploy").wait_for(reason="earlier_run")

    gate.open()

    first.wait(), second.wait()
    assert works.done == [f"{step} {n}" for n in "12" for step in ("deploy", "verify", "undo")]


@pytest.mark.slow
def test_a_rollback_does_not_undo_a_later_deploy(new_release, works, gate):
    release = new_release("verify")
    works.spoil("verify")
    run = release.start("1")
    gate.wait_until_reached()
    hotfix = release.stage.dev.run(
        template=release.steps[0]["template"], extra_vars={"version": "2"}
    )

    gate.open()

    assert run.wait().outcome == ("failed", "step_failed")
    assert run_of(run, "undo")["superseded_by"] == hotfix["id"] and "undo 1" not in works.done


@pytest.mark.slow
def test_a_pipeline_that_waits_is_superseded_by_a_later_one(server, new_release):
    release = new_release()
    tonight = server.start(template=release.name, not_before="2999-01-01T00:00:00Z")

    release.start("2")

    assert tonight.wait().outcome == ("canceled", "superseded")


def test_a_step_that_could_run_only_after_a_rollback_is_refused(server, works):
    steps = [works.step("deploy"), works.step("undo", when="failure"), works.step("smoke")]

    refused = server.refusal("/templates/never-tested", "PUT", steps=steps)

    assert "would never run when all goes well" in refused["steps.2.needs"]
