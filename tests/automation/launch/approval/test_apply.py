"""A dry run is applied exactly, or not at all."""

import json

import pytest

from tests.support.buttons import unique
from tests.support.client import expect
from tests.support.git import Repository, role_repository, write_files
from tests.support.team import WRITE_VERSION, apply, conflict, waiting_apply
from tests.support.waiting import wait_for

SITE = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": WRITE_VERSION}])
FAR = "2999-01-01T00:00:00Z"


def test_an_apply_makes_the_changes_once(new_stage):
    stage = new_stage()
    dry = stage.deploy("2", check=True).wait()
    assert stage.versions() == {}

    real = apply(dry).wait()

    assert (real.outcome, real["check"]) == (("successful", None), False)
    assert stage.versions() == {"web1": "2", "web2": "2"}
    assert (real["applies"], dry.refresh()["applied_in"]) == (dry["id"], real["id"])
    assert f"applied already, in run {real['id']}" in conflict(dry.post("apply"))
    assert "not a dry run" in conflict(real.post("apply"))


@pytest.mark.slow
def test_a_repeated_apply_with_its_key_gets_the_same_run(new_stage):
    dry = new_stage().deploy(check=True).wait()

    ids = [
        expect(dry.client.post(f"{dry.path}/apply", headers={"Idempotency-Key": "k"}), 202)["id"]
        for _ in range(2)
    ]

    assert ids[0] == ids[1]


@pytest.mark.slow
def test_a_failed_or_canceled_dry_run_cannot_be_applied(server):
    failed = server.run(module="fail", hosts="localhost", check=True)
    canceled = server.start(module="ping", hosts="localhost", check=True, not_before=FAR)
    canceled.post("cancel")

    assert "is failed" in conflict(failed.post("apply"))
    assert "is canceled" in conflict(canceled.post("apply"))


@pytest.mark.slow
@pytest.mark.parametrize("what", ["template", "inventory", "credential"])
def test_an_edit_since_the_dry_run_is_named(server, new_stage, what):
    stage = new_stage()
    run = {
        "tasks": WRITE_VERSION,
        "hosts": "all",
        "inventory": stage.name,
        "credential": stage.name,
    }
    edits = {
        "credential": lambda word: server.save(f"/credentials/{stage.name}", env={"KEY": word}),
        "template": lambda word: stage.save_template(run | {"secret_vars": {"key": word}}),
        "inventory": lambda word: stage.save_inventory(word=word),
    }
    for edit in edits.values():
        edit("the first one")
    dry = stage.deploy(check=True).wait()

    edits[what]("the second one")
    cause = conflict(dry.post("apply"))
    edits[what]("the first one")

    assert f"Changed since the dry run: the {what} {stage.name}." in cause
    assert apply(dry).wait()["status"] == "successful"


@pytest.mark.slow
def test_a_change_by_another_run_stops_it_but_one_in_another_environment_does_not(new_stage):
    stage, other = new_stage(), new_stage()
    first, second = (stage.deploy(version, check=True).wait() for version in "21")
    other.deploy("9").wait()

    real = apply(first).wait()

    assert f"Run {real['id']} has changed the host web" in conflict(second.post("apply"))
    assert stage.versions() == {"web1": "2", "web2": "2"}


@pytest.mark.slow
def test_it_runs_the_dry_runs_commits_though_the_branches_have_moved(server, new_stage, tmp_path):
    stage = new_stage()
    inventory = {"all": {"hosts": {"web1": None}, "vars": stage.variables}}
    code = Repository(tmp_path / "code", {"site.yml": SITE})
    hosts = Repository(tmp_path / "hosts", {"hosts.json": json.dumps(inventory)})
    names = [
        server.save(f"/projects/{unique('p')}", git_url=each.url)["name"] for each in (code, hosts)
    ]
    server.save(
        f"/inventories/{stage.name}", project=names[1], path="hosts.json", environment=stage.name
    )
    stage.save_template({"project": names[0], "playbook": "site.yml", "inventory": stage.name})
    dry = stage.deploy("2", check=True).wait()
    code.push({"site.yml": SITE.replace("{{ version }}", "unreviewed")})
    hosts.push({"hosts.json": json.dumps(inventory).replace("web1", "web9")})

    real = apply(dry).wait()

    assert (real["commit"], stage.versions()) == (dry["commit"], {"web1": "2"})


@pytest.mark.slow
def test_reinstalled_requirements_stop_it(server, tmp_path):
    role = role_repository(tmp_path / "role", "- debug: {msg: hello}")
    files = {
        "site.yml": "- {hosts: localhost, gather_facts: false, roles: [greet]}",
        "requirements.yml": f"- {{src: 'git+{role.url}', name: greet}}",
    }
    project = server.save(f"/projects/{unique('p')}", git_url=Repository(tmp_path / "p", files).url)
    same, later = (
        server.run(project=project["name"], playbook="site.yml", check=True) for _ in "12"
    )
    assert apply(same).wait()["status"] == "successful"

    expect(server.post(f"/projects/{project['name']}/sync", json={"reinstall": True}), 200)

    assert "Galaxy requirements" in conflict(later.post("apply"))


@pytest.fixture
def in_folder(server, new_stage, tmp_path):
    """A stage on a folder project, whose hosts a script reads from a file outside of it."""

    def make(site=SITE, **rules):
        stage, folder, listed = new_stage(**rules), tmp_path / "project", tmp_path / "listed"
        stage.folder = folder
        stage.set_hosts = lambda *hosts: listed.write_text(
            json.dumps(
                {"all": {"hosts": hosts, "vars": stage.variables}, "_meta": {"hostvars": {}}}
            )
        )
        stage.set_hosts("web1", "web2")
        write_files(folder, {"site.yml": site, "hosts.sh": f"#!/bin/sh\ncat {listed}\n"})
        (folder / "hosts.sh").chmod(0o755)
        server.save(f"/projects/{stage.name}", path=str(folder))
        server.save(
            f"/inventories/{stage.name}",
            project=stage.name,
            path="hosts.sh",
            environment=stage.name,
        )
        stage.save_template(
            {"project": stage.name, "playbook": "site.yml", "inventory": stage.name}
        )
        return stage

    return make


@pytest.mark.slow
def test_other_hosts_or_files_are_named(in_folder):
    stage = in_folder()
    dry = stage.deploy(check=True).wait()

    stage.set_hosts("web1", "web3")
    assert "(new: web3; gone: web2)" in conflict(dry.post("apply"))
    stage.set_hosts("web1", "web2")
    write_files(stage.folder, {"group_vars/all.yml": "x: 1"})
    assert f"the files of project {stage.name} (group_vars)" in conflict(dry.post("apply"))


@pytest.mark.slow
def test_a_host_that_appears_while_it_is_queued_is_not_touched(in_folder):
    stage = in_folder(dry_run_first=True, approval=True)
    real = waiting_apply(stage.deploy("2"))
    stage.change(frozen={"reason": "Not yet"})
    expect(stage.approve(real), 202)

    stage.set_hosts("web1", "web2", "web3")
    write_files(stage.folder, {"site.yml": SITE.replace("{{ version }}", "unreviewed")})
    stage.change(frozen=None)

    assert real.wait()["status"] == "successful"
    assert stage.versions() == {"web1": "2", "web2": "2"}


@pytest.mark.slow
def test_hosts_that_change_before_the_approval_end_it_as_stale(in_folder):
    stage = in_folder(dry_run_first=True, approval=True)
    real = waiting_apply(stage.deploy())

    stage.set_hosts("web1")

    assert "gone: web2" in conflict(stage.approve(real))
    assert real.wait().outcome == ("canceled", "stale")


@pytest.mark.slow
def test_serial_a_loop_a_rescue_and_an_added_host_are_no_obstacle(in_folder):
    add = {
        "add_host": {"name": "{{ item }}", "groups": "new"},
        "loop": ["extra"],
        "check_mode": False,
    }
    rescued = {"block": [{"fail": None}], "rescue": WRITE_VERSION}
    plays = [
        {"hosts": "web1", "gather_facts": False, "tasks": [add]},
        {"hosts": "all", "serial": 1, "gather_facts": False, "tasks": [rescued]},
    ]
    stage = in_folder(json.dumps(plays))

    apply(stage.deploy("2", check=True).wait()).wait()

    assert stage.versions() == {"web1": "2", "web2": "2", "extra": "2"}


@pytest.mark.slow
def test_an_operator_cannot_apply_a_template_that_only_checks(new_stage):
    stage = new_stage()
    run = {"tasks": WRITE_VERSION, "hosts": "all", "inventory": stage.name, "check": True}
    stage.save_template(run, ask=[])
    dry = stage.deploy().wait()

    assert dry.post("apply").status_code == 403
    assert stage.lead.post(f"{dry.path}/apply").status_code == 202


@pytest.mark.slow
def test_an_old_dry_run_cannot_be_applied(new_stage):
    stage = new_stage(approval_timeout=1)
    dry = stage.deploy(check=True).wait()
    stage.save_inventory(so="that no apply starts meanwhile")

    wait_for(lambda: "too old: it ended over 1 second ago" in conflict(dry.post("apply")))


@pytest.mark.slow
def test_dry_run_first_needs_no_approval_but_its_apply_does(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)

    dry = stage.deploy("2")
    real = waiting_apply(dry)

    assert (dry["check"], dry["request"]["diff"], stage.versions()) == (True, True, {})
    assert (real.outcome, real["user"]) == (("waiting", "approval"), stage.dev.name)
    expect(stage.approve(real), 202)
    assert real.wait()["status"] == "successful"
    assert stage.versions() == {"web1": "2", "web2": "2"}


@pytest.mark.slow
def test_dry_run_first_applies_neither_a_failure_nor_what_was_meant_as_a_check(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    only_checked = stage.deploy(check=True).wait()
    stage.save_template({"module": "fail", "hosts": "all", "inventory": stage.name})

    failed = stage.deploy().wait().wait_for(apply_pending=False)

    assert (only_checked["apply_pending"], only_checked["applied_in"]) == (False, None)
    assert (failed["status"], failed["applied_in"]) == ("failed", None)


@pytest.mark.slow
def test_in_a_freeze_the_dry_run_says_why_it_was_not_applied(new_stage):
    stage = new_stage(dry_run_first=True, frozen={"reason": "Stocktaking"})

    dry = stage.deploy().wait().wait_for(apply_pending=False)

    assert "Stocktaking" in dry["apply_refusal"]


@pytest.mark.slow
def test_the_time_of_a_launch_is_that_of_its_apply(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    real = waiting_apply(stage.deploy(not_before=FAR))

    expect(stage.approve(real), 202)

    assert real.refresh().outcome == ("queued", "scheduled")


@pytest.mark.slow
def test_a_waiting_apply_goes_stale_by_an_edit(new_stage):
    stage = new_stage(dry_run_first=True, approval=True)
    real = waiting_apply(stage.deploy())

    stage.save_inventory(other="value")

    assert real.wait().outcome == ("canceled", "stale")
    assert f"the inventory {stage.name}" in real["message"]
