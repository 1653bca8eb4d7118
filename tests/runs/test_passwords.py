"""The files that `lookup('password', …)` makes last from run to run."""

import hashlib

import pytest

from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.machine import CASES, files_under
from tests.support.requests import local_hosts
from tests.support.team import Stage
from tests.support.users import new_user

SITE = {"site.yml": (CASES / "generated-password/site.yml").read_text()}


def looking_up(term):
    return {"module": "debug", "args": {"msg": f"{{{{ lookup('password', {term}) | hash }}}}"}}


def hashed(password):
    return hashlib.sha1(password.encode()).hexdigest()


def used_by(run):
    assert run.wait()["status"] == "successful", run.log()
    (only,) = set(run.returned("msg"))
    return only


@pytest.fixture
def project(save_project, tmp_path):
    return save_project(git_url=Repository(tmp_path / "r", SITE).url)


def test_runs_that_race_and_later_ones_get_one_password(server, project):
    racing = [server.start(project=project, playbook="site.yml") for _ in range(3)]
    (used,) = set(map(used_by, racing))
    later = server.run(project=project, hosts="localhost", module="raw", args="cat credentials/db")

    password = server.get(f"/projects/{project}/passwords/credentials/db").json()["password"]
    assert hashed(password) == used == used_by(racing[0].rerun())
    assert later.returned("stdout") == ["********\n"] and "Gone with" not in later.log()
    assert not any(password.encode() in each for each in files_under(server.instance).values())


def test_an_editor_lists_replaces_and_removes_it(server, project):
    path = f"/projects/{project}/passwords/credentials/db"
    first = server.run(project=project, playbook="site.yml")
    (listed,) = server.all_of(f"/projects/{project}/passwords")
    assert listed["path"] == "credentials/db" and "password" not in listed
    expect(new_user(server, "operator").get(path), 403)
    assert "password" in server.refusal(path, "PUT", password=" padded ")

    server.save(path, password="{{ our }} own pässword")
    assert used_by(first.rerun()) == hashed("{{ our }} own pässword")

    expect(server.delete(path), 204)
    assert used_by(first.rerun()) not in (used_by(first), hashed("{{ our }} own pässword"))


@pytest.mark.parametrize(
    "term",
    [
        "'credentials/db chars=digits length=30'",
        "inventory_dir ~ '/credentials/db'",
    ],
)
def test_it_lasts_with_options_on_many_hosts_and_from_a_dry_run(server, project, term):
    request = looking_up(term) | {"hosts": "all", "inventory": local_hosts(*"abcdef")}

    dry = server.run(project=project, check=True, **request)

    assert used_by(dry) == used_by(server.run(project=project, **request))


def test_a_failed_run_keeps_it_and_dev_null_is_never_kept(server, project):
    tasks = [{"debug": looking_up(each)["args"]} for each in ("'db'", "'/dev/null'")]

    first = server.run(project=project, hosts="localhost", tasks=[*tasks, {"fail": None}])

    (kept, fresh, _), (again, other, _) = first.returned("msg"), first.rerun().returned("msg")
    assert kept == again and fresh != other


def test_a_file_that_the_folder_has_is_used(server, save_project, tmp_path):
    folder = write_files(tmp_path, SITE | {"credentials/db": "from the terminal\n"})
    project = save_project(path=str(folder))

    assert used_by(server.run(project=project, playbook="site.yml")) == hashed("from the terminal")
    assert server.all_of(f"/projects/{project}/passwords") == []


@pytest.mark.slow
def test_it_follows_an_inventory_into_an_environment_and_the_sandbox(new_server, tmp_path, sandbox):
    server = new_server().up()
    server.save("/projects/ops", path=str(write_files(tmp_path / "ops", SITE)))
    server.save("/inventories/old", inventory=local_hosts("web1"))
    request = {"project": "ops", "playbook": "site.yml"}
    before = server.run(**request, inventory="old")
    production, staging = Stage(server, tmp_path), Stage(server, tmp_path)

    server.save("/inventories/old", inventory=local_hosts("web1"), environment=production.name)

    assert list((tmp_path / "ops/credentials").iterdir()) == []
    after = server.run(**request, inventory="old")
    other = server.run(**request, inventory=staging.name)
    assert after["sandboxed"] and used_by(before) == used_by(after) != used_by(other)
    assert used_by(other) == used_by(other.rerun()) and other["message"] is None
    tasks = [{"raw": "cat credentials/db"}, {"debug": looking_up("'credentials/new'")["args"]}]
    tasks += [{"raw": "cat credentials/new; touch credentials/lost"}]
    as_files = server.run(project="ops", inventory="old", hosts="all", tasks=tasks)
    assert as_files.returned("stdout") == ["********\n", None, "********\n"]
    assert ": credentials/lost. " in as_files["message"]
    listed = staging.lead.all_of("/projects/ops/passwords")
    assert [each["environment"] for each in listed] == [staging.name]
    path = f"/projects/ops/passwords/credentials/db?environment={production.name}"
    expect(staging.lead.get(path), 404)
    assert hashed(production.lead.get(path).json()["password"]) == used_by(before)


@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_playbook_can_rotate_it(server, save_project, project, tmp_path, kind):
    if kind == "folder":
        project = save_project(path=str(write_files(tmp_path / "folder", SITE)))
    look = {"debug": looking_up("'db'")["args"]}

    def seen(*tasks):
        run = server.run(project=project, hosts="localhost", tasks=list(tasks))
        assert run["status"] == "successful", run.log()
        return list(filter(None, run.returned("msg")))

    first, second = seen(look, {"raw": "rm db"}, look)
    assert first != second and seen(look, {"raw": "echo by-hand > db"}) == [second]
    assert seen(look, {"raw": "rm db"}) == [hashed("by-hand")]
    assert seen(look)[0] not in (first, second, hashed("by-hand"))
    previous = server.get(f"/projects/{project}/passwords/db (previous)").json()
    assert previous["password"] == "by-hand"


def test_an_edited_one_is_kept_though_the_run_is_canceled(server, project, gate):
    tasks = [{"debug": looking_up("'db'")["args"]}, {"raw": "echo by-hand > db"}, gate.task]
    run = server.start(project=project, hosts="localhost", tasks=tasks)
    gate.wait_until_reached()

    expect(run.post("cancel"), 202)

    assert run.wait()["status"] == "canceled"
    assert server.get(f"/projects/{project}/passwords/db").json()["password"] == "by-hand"


def test_a_file_elsewhere_is_replaced_too_and_one_that_differs_is_refused(
    server, project, tmp_path, gate
):
    file, path = tmp_path / "db", f"/projects/{project}/passwords/(server){tmp_path}/db"
    first = server.run(project=project, hosts="localhost", **looking_up(f"'{file}'"))

    busy = server.start(project=project, hosts="localhost", tasks=[gate.task])
    gate.wait_until_reached()
    expect(server.delete(path), 409)
    gate.open()
    busy.wait()
    server.save(path, password="replaced")
    assert used_by(first.rerun()) == hashed("replaced")

    file.write_text("edited by hand\n")
    assert "differs from the password of that name" in first.rerun()["message"]


def test_a_name_that_no_lookup_has_asked_for_is_no_file(server, project):
    server.save(f"/projects/{project}/passwords/group_vars/all.yml", password="version: 777")

    run = server.run(project=project, hosts="localhost", module="raw", args="ls")

    assert "group_vars" not in run.returned("stdout")[0]


@pytest.mark.slow
def test_hosts_that_may_have_one_from_outside_get_no_new_one(module_server, tmp_path):
    server = module_server
    server.save("/projects/ops", git_url=Repository(tmp_path / "r", SITE).url)
    request = {"project": "ops", "hosts": "all"} | looking_up("'db'")
    used_by(server.run(**request, inventory=local_hosts("web1")))
    same, other = Stage(server, tmp_path), Stage(server, tmp_path, hosts=("db1",))

    refused = server.run(**request, inventory=same.name)

    assert refused["status"] == "failed" and "outside of all environments" in refused["message"]
    used_by(server.run(**request, inventory=other.name))
    server.save(f"/projects/ops/passwords/db?environment={same.name}", password="chosen")
    assert used_by(refused.rerun()) == hashed("chosen")
