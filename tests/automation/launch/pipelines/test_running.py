import json
from xml.etree import ElementTree

import pytest

from tests.support.buttons import HOOK_SECRET, deliver, new_template, push_payload, unique
from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.pipelines import run_of, statuses
from tests.support.receiver import Receiver
from tests.support.users import new_token, new_user

RELEASE = {"name": "release", "required": True}


def test_outputs_and_answers_reach_only_the_steps_that_ask(server, works):
    name = works.pipeline(
        works.step("build", ["note"], {"release": "2.0 {{ '{{' }} 7*7 }}", "note": "built"}),
        works.step("test"),
        works.step("own", [RELEASE, "note"], extra_vars={"release": "mine"}),
        works.step("deploy", [RELEASE, "ticket"]),
        survey=[{"name": "note"}, {"name": "ticket"}],
    )

    run = server.run(template=name, extra_vars={"note": "hello", "ticket": "T-1"})

    assert (run["kind"], run.outcome) == ("pipeline", ("successful", None))
    assert works.done == ["build hello", "test", "own mine built", "deploy 2.0 {{ 7*7 }} T-1"]
    assert run["outputs"] == run.events("end")[0]["outputs"]
    assert run["outputs"]["note"] == "built" and run["recap"]["localhost"]["ok"] == 5
    steps = server.all_of("/runs", parent=run["id"])[::-1]
    assert run["steps"] == [
        {"name": word, "status": "successful", "run_id": step["id"]}
        for word, step in zip(["build", "test", "own", "deploy"], steps, strict=True)
    ]
    assert "extra_vars" not in steps[1]["request"] and steps[1]["steps"] is None
    log = run.log()
    assert all(f"\n{Run(server, step).log()}" in log for step in steps)
    assert log.index("STEP [build]") < log.index("Step build succeeded") < log.index("STEP [test]")
    top = server.all_of("/runs", top_level=True, since=run["created_at"])
    assert run["id"] in [each["id"] for each in top] and not any(each["parent"] for each in top)


@pytest.mark.slow
def test_after_a_rollback_it_has_failed_and_can_go_on(server, works):
    name = works.pipeline(
        works.step("build", puts_out={"release": "2.0"}),
        works.step("prod", [RELEASE]),
        works.step("undo", [RELEASE], when="failure"),
        works.step("announce", needs=["prod"]),
        works.step("tidy", needs=["undo", "announce"], when="always"),
    )
    works.spoil("prod")

    answer = server.post("/runs?wait=90&fail=true", json={"template": name})

    failed = Run(server, expect(answer, 424))
    assert failed.outcome == ("failed", "step_failed") and "prod broke" in failed["message"]
    assert list(statuses(failed).values()) == [
        *("successful", "failed", "successful", "skipped", "successful")
    ]
    report = ElementTree.fromstring(server.get(f"{failed.path}/junit.xml").text)
    assert {suite.get("name"): suite.get("failures") for suite in report} == {
        **dict.fromkeys(("build.localhost", "undo.localhost", "tidy.localhost", "playdeck"), "0"),
        "prod.localhost": "1",
    }
    assert "limit" in server.refusal(f"{failed.path}/rerun", only="failed", limit="a")
    works.mend("prod")
    again = failed.rerun(only="failed")
    assert again.outcome == ("successful", None) and statuses(again)["undo"] == "skipped"
    assert works.done == ["build", "prod 2.0", "undo 2.0", "tidy", "prod 2.0", "announce", "tidy"]
    assert again["steps"][0] == failed["steps"][0] and again["outputs"] == {"release": "2.0"}
    expect(again.post("rerun", only="failed"), 409)
    assert len(server.get("/trends", params={"template": name}).json()["runs"]) == 2

    step = run_of(failed, "build")
    assert "Delete that" in expect(server.delete(step.path), 409)["detail"]
    expect(server.delete(failed.path), 204)
    expect(server.get(step.path), 404)
    assert server.all_of(f"{again.path}/steps")[0]["outputs"] == {"release": "2.0"}


@pytest.mark.slow
def test_going_on_repeats_a_step_whose_hosts_the_rollback_has_changed(server, works):
    change = [{"debug": None, "changed_when": True}]
    name = works.pipeline(
        works.step("build", first=change, run={"hosts": "builder", "inventory": ["builder"]}),
        works.step("deploy", first=change),
        works.step("smoke"),
        works.step("undo", first=change, when="failure"),
    )
    works.spoil("smoke")
    failed = server.run(template=name)
    works.mend("smoke")

    again = failed.rerun(only="failed")

    assert [each["kept"] for each in server.all_of(f"{again.path}/steps")] == [True, *[False] * 3]
    assert works.done == ["build", "deploy", "smoke", "undo", "deploy", "smoke"]


@pytest.mark.slow
def test_going_on_refuses_a_pipeline_whose_finished_step_is_another_now(server, works):
    build, prod = works.step("build"), works.step("prod")
    name = works.pipeline(build, prod)
    works.spoil("prod")
    failed = server.run(template=name)

    server.save(f"/templates/{name}", steps=[works.step("lint"), build, prod])

    assert "step build" in expect(failed.post("rerun", only="failed"), 409)["detail"]


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ({"release": "2; reboot"}, "refuses the output `release` of step build. This must match"),
        ({"other": "1"}, "needs `release`, which no step before it has put out"),
        ({"release": "{{ '1' * 3000000 }}x"}, "`release`, which was too large"),
    ],
)
@pytest.mark.slow
def test_a_refused_output_fails_its_step_and_nothing_is_undone(server, works, outputs, cause):
    name = works.pipeline(
        works.step("build", puts_out=outputs),
        works.step("prod", [RELEASE | {"pattern": "[0-9.]+"}]),
        works.step("undo", when="failure"),
    )

    run = server.run(template=name)

    assert run.outcome == ("failed", "step_failed") and works.done == ["build"]
    assert run["steps"][1] == {"name": "prod", "status": "failed", "run_id": None}
    assert cause in run["message"] and cause in run.log()


@pytest.mark.slow
def test_a_secret_that_is_passed_on_stays_secret(server, works):
    secret = unique("s3cret")
    name = works.pipeline(
        works.step("build", ["token"], {"url": "https://{{ token }}@example.com"}),
        works.step("deploy", ["url"]),
        survey=[{"name": "token", "type": "secret"}],
    )

    run = server.run(template=name, extra_vars={"token": secret})

    assert works.done == [f"build {secret}", f"deploy https://{secret}@example.com"]
    runs = [run, run_of(run, "build"), run_of(run, "deploy")]
    told = json.dumps([runs, [each.events() for each in runs], server.all_of(f"{run.path}/steps")])
    assert secret not in told and secret not in server.log_text()
    stored = b"".join(each.read_bytes() for each in server.instance.glob("*.db*"))
    assert name.encode() in stored and secret.encode() not in stored


@pytest.mark.slow
def test_a_step_that_is_stopped_gives_its_rollback_what_it_had_put_out(server, works, gate):
    noted = {"set_stats": {"data": {"previous": "1.3", "url": "{{ token }}@db"}}}
    name = works.pipeline(
        works.step("prod", ["token"], first=[noted, gate.task]),
        works.step("undo", ["previous", "url"], when="failure"),
        survey=[{"name": "token", "type": "secret"}],
    )
    run = server.start(template=name, extra_vars={"token": "s3cret-of-prod"})
    gate.wait_until_reached()

    run_of(run, "prod").post("cancel")

    assert statuses(run.wait()) == {"prod": "canceled", "undo": "successful"}
    assert works.done == ["undo 1.3 s3cret-of-prod@db"] and "s3cret" not in json.dumps(run)


@pytest.mark.slow
def test_steps_run_side_by_side_and_a_cancel_stops_them_all(server, works, gate):
    name = works.pipeline(
        works.step("left", first=[gate.task]),
        works.step("right", first=[gate.task], needs=[]),
        works.step("tidy", needs=["left", "right"], when="always"),
    )
    run = server.start(template=name)
    for each in ("left", "right"):
        step = run_of(run, each, "running")
        next(event for event in step.stream() if event["type"] == "task")

    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user") and run["message"] == "Canceled by admin."
    assert statuses(run) == {"left": "canceled", "right": "canceled", "tidy": "skipped"}
    assert works.done == [] and run.log().count("STEP [") == 2


@pytest.mark.parametrize("decision", ["approve", "reject"])
@pytest.mark.slow
def test_a_step_waits_for_a_second_person(server, works, decision):
    name = works.pipeline(works.step("prod", approval=True), works.step("undo", when="failure"))
    robot = new_token(server, "admin", templates=[name])
    new_user(server, "editor")
    with Receiver() as receiver:
        told = {"url": receiver.url, "on": ["waiting", "successful", "failed"]}
        server.save(f"/notifications/{name}", templates=[name], **told)
        run = robot.start(template=name)
        step = run_of(run, "prod", "waiting")
        assert receiver.wait_for(1).json["run"]["id"] == step["id"]
        assert f"run, {step['id']}, is" in expect(server.post(f"{run.path}/reject"), 409)["detail"]
        expect(server.post(f"{step.path}/approve"), 403)
        expect(robot.post("/runs", json={"template": step["template"]}), 403)

        expect(new_user(server, "editor").post(f"{step.path}/{decision}"), 202)

        events = list(run.stream())
        assert receiver.wait_for(2).json["run"]["id"] == run["id"]
    expect(server.delete(f"/notifications/{name}"), 204)
    assert [each["seq"] for each in events] == list(range(1, len(events) + 1))
    assert f"Step prod waits for approval, in run {step['id']}." in run.log()
    assert [each["id"] for each in robot.all_of("/runs")] == [step["id"], run["id"]]
    wanted = {"approve": ("successful", ["prod"]), "reject": ("failed", [])}[decision]
    assert (events[-1]["status"], works.done) == wanted


@pytest.mark.parametrize("where", ["step", "pipeline"])
@pytest.mark.slow
def test_a_steps_apply_and_reruns_wait_for_approval_too(server, works, where):
    step = works.step("prod", ask=["check"], approval=where == "step")
    name = works.pipeline(step, ask=["check"], approval=where == "pipeline")
    second, run = new_user(server, "editor"), server.start(template=name, check=True)
    waiting = run_of(run, "prod", "waiting") if where == "step" else run
    expect(second.post(f"{waiting.path}/approve"), 202)
    dry = run_of(run.wait(), "prod")

    applying = Run(server, expect(dry.post("apply"), 202))
    expect(second.post(f"{applying.path}/reject"), 202)
    again = Run(server, expect(applying.post("rerun"), 202))

    assert (again["status"], again["reason"]) == ("waiting", "approval")
    again.post("cancel")


@pytest.mark.slow
def test_a_pipeline_can_itself_wait_and_is_started_once_for_one_key(server, works):
    name = works.pipeline(works.step("build"), approval=True)
    key = {"Idempotency-Key": unique("key")}
    first, second = (server.post("/runs", json={"template": name}, headers=key) for _ in range(2))
    run, other = Run(server, first.json()), server.start(template=name)
    assert second.json()["id"] == run["id"] and run.outcome == ("waiting", "approval")

    expect(other.post("cancel"), 202)
    expect(new_user(server, "editor").post(f"{run.path}/approve"), 202)

    assert run.wait()["status"] == "successful" and works.done == ["build"]
    assert statuses(other.wait()) == {"build": "skipped"}


@pytest.mark.slow
def test_a_dry_run_is_one_for_every_step_and_its_log_can_be_followed(server, works):
    cannot_check = [{"raw": "true"}, {"meta": "end_play"}]
    steps = works.step("a", ask=["check"]), works.step("b", first=cannot_check, ask=["check"])
    name = works.pipeline(*steps, ask=["check"])
    with Receiver() as receiver:
        server.save(f"/notifications/{name}", templates=[name], url=receiver.url, on=["successful"])

        answer = server.post("/runs?follow=log", json={"template": name, "check": True})

        assert receiver.wait_for(1).json["run"]["unchecked_hosts"] == ["localhost"]
    expect(server.delete(f"/notifications/{name}"), 204)
    run = Run(server, server.get(server.base_url.join(answer.headers["Location"])).json())
    assert answer.text == f"{run.log()}run {run['id']}: successful\n"
    assert [each["check"] for each in (run, run_of(run, "a"), run_of(run, "b"))] == [True] * 3
    assert "is a pipeline" in expect(run.post("apply"), 409)["detail"]
    a, b = (step["run_id"] for step in run["steps"])
    refusals = [
        *(server.get(f"{run.path}/{part}") for part in ("drift", "compare/last-successful")),
        server.get(f"{run.path}/compare/{a}"),
        server.get(f"/runs/{a}/compare/{run['id']}"),
        run.post("answer", id=1),
    ]
    assert all(f"steps' runs: {a}, {b}." in expect(each, 409)["detail"] for each in refusals)
    assert "Hosts: 1 ok" in server.get(f"{server.url}{run.path}").text


@pytest.mark.slow
def test_a_launchs_ref_leaves_no_step_on_another_commit(server, works, save_project, tmp_path):
    repository = Repository(tmp_path / "repository", {"site.yml": "[]"})
    older, newer = repository.commit, repository.push({"site.yml": "[] # newer"})
    site = {"project": save_project(git_url=repository.url), "playbook": "site.yml"}
    test = {"name": "test", "template": new_template(server, site, ask=["ref"])}

    def launch(ref, run):
        deploy = {"name": "deploy", "template": new_template(server, run)}
        name = works.pipeline(test, deploy, ask=["ref"], approval=True)
        return server.post("/runs", json={"template": name, "ref": ref})

    assert "Step deploy would run another commit" in expect(launch(older, site), 422)["detail"]
    for accepted in (launch(newer, site), launch(older, site | {"ref": newer})):
        expect(Run(server, expect(accepted, 202)).post("cancel"), 202)


@pytest.mark.slow
def test_one_commit_holds_to_the_end_and_for_going_on(server, works, save_project, tmp_path):
    def playbook(word):
        fail = {"fail": None, "when": f"'{works.folder}/prod' is exists and last | default(false)"}
        play = {"hosts": "localhost", "gather_facts": False}
        return {"site.yml": json.dumps([play | {"tasks": [{"debug": {"msg": word}}, fail]}])}

    repository = Repository(tmp_path / "repository", playbook("older"))
    pushed = repository.push(playbook("pushed"))
    repository.push(playbook("newer"))
    site = {"project": save_project(git_url=repository.url), "playbook": "site.yml"}
    steps = [
        {"name": "build", "template": new_template(server, site)},
        {"name": "prod", "template": new_template(server, site | {"extra_vars": {"last": True}})},
    ]
    name = works.pipeline(*steps, webhook={"secret": HOOK_SECRET})
    works.spoil("prod")

    delivery = deliver(server, name, push_payload(repository.url, pushed)).json()
    failed = Run(server, {"id": delivery["run_id"]}).wait()
    works.mend("prod")
    again = failed.rerun(only="failed")

    assert (failed["status"], again["status"]) == ("failed", "successful")
    runs = (failed, again, run_of(failed, "build"), run_of(failed, "prod"), run_of(again, "prod"))
    assert {each["commit"] for each in runs} == {pushed} and "pushed" in again.log()

    server.save(f"/templates/{name}", steps=[steps[0] | {"approval": True}, steps[1]])
    run, at_launch = server.start(template=name), repository.commit
    repository.push(playbook("newest"))
    expect(new_user(server, "editor").post(f"{run_of(run, 'build', 'waiting').path}/approve"), 202)
    assert run_of(run.wait(), "prod")["commit"] == at_launch and "newest" not in run.log()
