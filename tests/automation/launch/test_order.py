"""What was asked for last lands last, on real runs."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.buttons import (
    HOOK_SECRET,
    as_github,
    deliver,
    new_template,
    push_payload,
    unique,
)
from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.receiver import Receiver
from tests.support.requests import Gate
from tests.support.team import WRITE_VERSION, Stage, apply, conflict, waiting_apply
from tests.support.waiting import wait_for

FAR = "2999-01-01T00:00:00Z"
BEHIND, SUPERSEDED = ("queued", "earlier_run"), ("canceled", "superseded")
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def new_stage(server, tmp_path, gate):
    """The version `slow` waits at the gate before it writes."""

    def make(template=(), **rules):
        stage = Stage(server, tmp_path, **rules)
        tasks = [gate.task | {"when": "version == 'slow'"}, *WRITE_VERSION]
        run = {"tasks": [{"block": tasks, "tags": ["app", "all-of-it"]}], "hosts": "all"}
        stage.save_template(
            run | {"inventory": stage.name}, ask=["check", "limit", "tags"], **dict(template)
        )
        return stage

    return make


@pytest.fixture
def from_git(server, tmp_path, gate):
    """A stage whose template has a webhook, and writes the version that its commit has."""

    def make(**rules):
        stage = Stage(server, tmp_path, **rules)
        tasks = [gate.task | {"when": "version == 'slow'"}, *WRITE_VERSION]

        def site(version):
            play = {"hosts": "all", "gather_facts": False, "vars": {"version": version}}
            return {"site.yml": json.dumps([play | {"tasks": tasks}])}

        stage.repository = repository = Repository(tmp_path / "code", site("0"))
        server.save(f"/projects/{stage.name}", git_url=repository.url)
        run = {"project": stage.name, "playbook": "site.yml", "inventory": stage.name}
        stage.save_template(run, survey=[], webhook={"secret": HOOK_SECRET})
        stage.commit = lambda version, **more: repository.push(site(version), **more)
        stage.deliver = lambda commit, **more: deliver(
            server, stage.name, push_payload(repository.url, commit, **more)
        ).json()
        return stage

    return make


def run_of(server, delivery):
    assert delivery["outcome"] == "started", delivery
    return Run(server, {"id": delivery["run_id"]})


def fire(server, name):
    count = len(server.all_of(f"/schedules/{name}/firings"))
    server.sql("UPDATE schedules SET due_at = datetime('now') || '.000000' WHERE name = ?", name)
    return wait_for(lambda: server.all_of(f"/schedules/{name}/firings")[: -count or None])[0]


def test_a_launch_waits_for_a_slower_one_but_not_on_other_hosts_or_as_a_dry_run(new_stage, gate):
    stage = new_stage()
    first = stage.deploy("slow", limit="web1")
    gate.wait_until_reached()

    second = stage.deploy("2")
    second.wait_for(message=f"Waiting for run {first['id']}, which has one of its hosts.")
    assert stage.deploy("3", check=True).wait()["status"] == "successful"
    assert second.refresh().outcome == BEHIND
    expect(second.post("cancel"), 202)
    assert stage.deploy("4", limit="web2").wait()["status"] == "successful"
    last = stage.deploy("5").wait_for(reason="earlier_run")
    gate.open()

    assert (last.wait().outcome, last["message"]) == (("successful", None), None)
    assert stage.versions() == {"web1": "5", "web2": "5"}


@slow
def test_the_runs_of_an_independent_template_overlap_and_supersede_nothing(new_stage, gate):
    stage = new_stage({"independent": True})
    held, first = stage.deploy("1", not_before=FAR), stage.deploy("slow")
    gate.wait_until_reached()

    second = stage.deploy("2")

    assert second["warnings"] == [] and second.wait()["status"] == "successful"
    assert (held.refresh()["reason"], first.refresh()["status"]) == ("scheduled", "running")


@slow
def test_the_implicit_localhost_counts_only_alone(server, tmp_path, gate):
    stage = Stage(server, tmp_path)
    waits = gate.task | {"when": "version == 'slow'"}
    plays = [
        {"hosts": "localhost", "gather_facts": False, "tasks": [waits]},
        {"hosts": "{{ target }}", "gather_facts": False, "tasks": [{"debug": None}]},
    ]
    survey = [
        {"name": "version"},
        {"name": "target", "type": "choice", "choices": ["web1", "web2", "localhost"]},
    ]
    stage.save_template({"plays": plays, "inventory": stage.name}, survey=survey)

    def deploy(version, target):
        return stage.dev.start(
            template=stage.name, extra_vars={"version": version, "target": target}
        )

    deploy("slow", "web1")
    gate.wait_until_reached()

    assert deploy("2", "web2").wait()["status"] == "successful"
    alone = deploy("slow", "localhost").wait_for(status="running")
    deploy("3", "localhost").wait_for(
        message=f"Waiting for run {alone['id']}, which has one of its hosts."
    )


@slow
def test_an_apply_waits_behind_a_plain_run_and_is_refused_after_a_later_one(new_stage, gate):
    stage = new_stage()
    older = stage.deploy("1", check=True).wait()
    plain = stage.deploy("slow")
    gate.wait_until_reached()
    newer = stage.deploy("2", check=True).wait()

    assert f"Run {plain['id']} was asked for later" in conflict(older.post("apply"))
    queued = apply(newer).wait_for(reason="earlier_run")
    gate.open()

    assert (
        queued.wait().outcome == ("canceled", "stale")
        and "Read it, and apply it" in queued["message"]
    )
    fresh = Run(stage.dev, stage.dev.all_of("/runs", template=stage.name)[0]).wait()
    assert (
        fresh["check"]
        and not fresh["apply_pending"]
        and f"Run {fresh['id']} is a fresh" in queued["message"]
    )
    apply(fresh).wait()
    assert stage.versions() == {"web1": "2", "web2": "2"}


@slow
def test_a_request_that_is_overtaken_ends_and_its_launcher_is_told(server, new_stage):
    stage = new_stage(approval=True)
    with Receiver() as receiver:
        server.save(f"/notifications/{stage.name}", url=receiver.url, templates=[stage.name])
        old = stage.deploy("1")
        page = stage.dev.get(f"{server.url}/templates/{stage.name}/launch").text
        new = stage.deploy("2")
        assert f"run {old['id']}</a> of {stage.dev.name}" in page
        assert new["warnings"][0].startswith(
            f"Run {old['id']}, of {stage.dev.name}, is superseded if"
        )

        expect(stage.approve(new), 202)

        assert (old.wait().outcome, old["superseded_by"]) == (SUPERSEDED, new["id"])
        told = receiver.wait_for(1).json
    assert (told["event"], told["run"]["id"]) == ("run.dropped", old["id"])
    assert "was superseded" in told["text"] and "asked for later" in conflict(stage.approve(old))
    assert "Asked for, but not run" in stage.dev.get(server.url).text
    assert "Asked for, but not run" not in stage.lead.get(server.url).text
    assert new.wait()["status"] == "successful" and set(stage.versions().values()) == {"2"}


@slow
def test_only_a_run_on_its_hosts_with_its_tags_or_none_overtakes(server):
    hosts = [{"hostname": name, "ansible_connection": "local"} for name in ("web1", "web2")]
    run = {"hosts": "all", "inventory": hosts, "tasks": [{"debug": None, "tags": ["a", "b"]}]}
    name = new_template(server, run, ask=["limit", "tags"])
    held = [
        server.start(template=name, not_before=FAR, **each)
        for each in ({"limit": "web1"}, {}, {"tags": "a"})
    ]

    server.run(template=name, tags="b")
    same_tags = server.run(template=name, tags="a")
    assert held[2].wait()["superseded_by"] == same_tags["id"]
    elsewhere = server.run(template=name, limit="web2")
    assert held[1].wait()["superseded_by"] == elsewhere["id"]

    assert held[0].wait_for(reason="scheduled")["status"] == "queued"


@slow
def test_approved_oldest_first_the_newer_gets_a_fresh_dry_run(new_stage):
    stage = new_stage(approval=True, dry_run_first=True)
    old = waiting_apply(stage.deploy("1"))
    with ThreadPoolExecutor() as pool:
        body = {"template": stage.name, "extra_vars": {"version": "2"}}
        followed = pool.submit(stage.dev.post, "/runs?follow=log", json=body)
        new = Run(stage.dev, wait_for(lambda: stage.dev.all_of("/runs", status="waiting")[:-1])[0])

        expect(stage.approve(old), 202)

        assert new.wait().outcome == ("canceled", "stale")
        fresh = waiting_apply(Run(stage.dev, {"id": new["continued_in"]}))
        assert set(stage.versions().values()) == {"1"} and fresh["user"] == stage.dev.name
        expect(stage.approve(fresh), 202)
        assert followed.result().text.endswith(f"run {fresh['id']}: successful\n")
    assert set(stage.versions().values()) == {"2"}
    assert "Asked for, but not run" not in stage.dev.get(stage.server.url).text


@slow
def test_an_approved_run_for_tonight_yields_to_a_later_deploy(new_stage):
    stage = new_stage(approval=True)
    tonight, now = stage.deploy("1", not_before=FAR), stage.deploy("2")

    for run in (tonight, now):
        expect(stage.approve(run), 202)

    assert tonight.wait().outcome == SUPERSEDED


@slow
def test_of_two_pushes_the_later_commit_lands_last_however_they_arrive(server, from_git, gate):
    stage = from_git()
    slower, second, third, fourth = map(stage.commit, ("slow", "2", "3", "4"))
    run_of(server, stage.deliver(slower))
    gate.wait_until_reached()
    run_of(server, stage.deliver(second)).wait_for(reason="earlier_run")
    last = run_of(server, stage.deliver(fourth))

    late = stage.deliver(third)
    gate.open()

    assert (late["outcome"], late["run_id"]) == ("ignored", last["id"])
    assert last.wait()["status"] == "successful" and set(stage.versions().values()) == {"4"}
    stage.repository.git("push", "--force", stage.repository.url, f"{second}:main")
    run_of(server, stage.deliver(second, before=fourth)).wait()
    assert set(stage.versions().values()) == {"2"}


@slow
def test_deliveries_that_come_together_end_on_the_newest_commit(server, from_git):
    stage = from_git()
    commits = [stage.commit(str(number)) for number in range(1, 5)]

    with ThreadPoolExecutor() as pool:
        deliveries = list(pool.map(stage.deliver, reversed(commits)))

    for each in deliveries:
        Run(server, {"id": each["run_id"]}).wait()
    assert set(stage.versions().values()) == {"4"}


def test_a_late_push_to_another_repository_is_known_by_what_followed_it(server):
    name = new_template(server, webhook={"secret": HOOK_SECRET})

    def push(before, after):
        body = push_payload("https://example.com/app.git", after * 40, before=before * 40)
        return deliver(server, name, body).json()["outcome"]

    assert [push("b", "c"), push("a", "b"), push("c", "b")] == ["started", "ignored", "started"]


@slow
def test_bitbucket_clouds_default_branch_is_asked_of_the_repository(server, from_git):
    stage = from_git()
    commits = {"main": stage.commit("1"), "trunk": stage.commit("2", branch="trunk")}
    bare = stage.repository.url.removeprefix("file://")
    stage.repository.git(f"--git-dir={bare}", "symbolic-ref", "HEAD", "refs/heads/trunk")

    def push(branch):
        new = {"type": "branch", "name": branch, "target": {"hash": commits[branch]}}
        about = {"links": {"html": {"href": stage.repository.url}}}
        body = json.dumps({"push": {"changes": [{"new": new}]}, "repository": about}).encode()
        return deliver(server, stage.name, body, as_github(body)).json()["outcome"]

    assert (push("main"), push("trunk")) == ("ignored", "started")


@slow
def test_a_push_in_a_freeze_is_refused_with_a_200(server, from_git):
    stage = from_git(frozen={"reason": "Stocktaking"})

    answer = deliver(server, stage.name, push_payload(stage.repository.url, stage.commit("1")))

    assert expect(answer, 200)["outcome"] == "refused" and "Stocktaking" in answer.text


@slow
def test_a_schedule_overtakes_a_person_only_with_a_newer_commit(server, from_git):
    stage = from_git(approval=True)
    asked = stage.dev.start(template=stage.name)
    server.save(f"/schedules/{stage.name}", template=stage.name, cron="@yearly")

    def nightly():
        run = Run(server, {"id": fire(server, stage.name)["run_id"]})
        expect(stage.approve(run), 202)
        return run.wait()

    nightly()
    stage.commit("1")
    newer = nightly()

    assert (asked.wait().outcome, asked["superseded_by"]) == (SUPERSEDED, newer["id"])


@slow
def test_a_schedule_piles_up_no_applies(server, new_stage):
    stage = new_stage(approval=True, dry_run_first=True)
    server.save(f"/schedules/{stage.name}", template=stage.name, cron="@yearly")
    waiting = waiting_apply(Run(server, {"id": fire(server, stage.name)["run_id"]}))

    assert fire(server, stage.name)["message"] == f"Its last run, {waiting['id']}, was waiting."


@slow
def test_an_older_release_with_a_slower_build_does_not_reach_production(
    server, new_stage, tmp_path
):
    stage, building = new_stage(), Gate(tmp_path, "build")
    run = {"hosts": "localhost", "tasks": [building.task | {"when": "version == '1'"}]}
    survey = [{"name": "version"}]
    build = new_template(server, run, survey=survey, independent=True)
    steps = [{"name": "build", "template": build}, {"name": "prod", "template": stage.name}]
    name = server.save(f"/templates/{unique('release')}", steps=steps, survey=survey)["name"]
    old = server.start(template=name, extra_vars={"version": "1"})
    building.wait_until_reached()
    new = server.run(template=name, extra_vars={"version": "2"})

    building.open()

    assert (old.wait().outcome, old["superseded_by"]) == (SUPERSEDED, new["id"])
    assert set(stage.versions().values()) == {"2"}


@pytest.mark.parametrize("how", ["deleted", "disabled", "demoted"])
def test_the_requests_of_someone_who_has_left_do_not_happen(server, new_stage, how):
    stage = new_stage(approval=True)
    runs = [Run(server, stage.deploy(not_before=FAR)) for _ in range(2)]
    expect(stage.approve(runs[0]), 202)

    if how == "deleted":
        expect(server.delete(f"/users/{stage.dev.name}"), 204)
    else:
        path = f"/users/{stage.dev.name}" if how == "disabled" else f"/environments/{stage.name}"
        body = {"disabled": True} if how == "disabled" else stage.rules | {"members": {}}
        assert f"This cancels run {runs[1]['id']}," in server.save(path, **body)["warnings"][1]

    assert {run.wait().outcome for run in runs} == {("canceled", "launcher_gone")}


def test_a_queued_run_does_not_slip_past_new_approvers(server, new_stage):
    stage = new_stage()
    run = stage.deploy(not_before=FAR)

    saved = server.save(
        f"/environments/{stage.name}", **stage.rules | {"approvers": [stage.boss.name]}
    )

    assert "come to need approval" in saved["warnings"][0]
    assert run.wait().outcome == ("canceled", "stale")


def test_nothing_waits_unawares_for_an_approval_that_nobody_could_give(server, new_stage):
    stage = new_stage(approval=True)
    waiting = stage.deploy()

    server.save(f"/users/{stage.boss.name}", disabled=True)

    assert "nobody who could" in conflict(stage.dev.post("/runs", json={"template": stage.name}))
    wait_for(lambda: "nobody who could" in (waiting.refresh()["message"] or ""))


@slow
def test_a_rerun_asks_before_it_reaches_other_hosts(new_stage):
    stage = new_stage()
    first = stage.deploy().wait()
    stage.hosts = ("web1", "web2", "web3")
    stage.save_inventory()

    assert "did not: web3." in conflict(first.post("rerun"))
    assert "web3" in first.rerun(other_hosts=True)["recap"]


@slow
def test_a_restore_repeats_no_firing_and_no_id(new_server, tmp_path):
    server, restored, archive = new_server().up(), new_server(), tmp_path / "backup.tar.gz"
    server.save("/schedules/yearly", template=new_template(server), cron="@yearly")
    server.down()
    server.sql("UPDATE schedules SET due_at = datetime('now', '-1 minute') || '.000000'")
    assert server.cli("backup", archive).returncode == 0
    server.up()
    (fired,) = wait_for(lambda: server.all_of("/schedules/yearly/firings"))

    assert restored.cli("restore", archive).returncode == 0

    assert restored.up().run(module="debug", hosts="localhost")["id"] > fired["run_id"]
    assert restored.all_of("/schedules/yearly/firings") == []
