import os
import signal
import sys

import pytest

from tests.support.buttons import unique
from tests.support.client import Run, expect
from tests.support.git import Repository, role_repository, vaulted
from tests.support.machine import files_under
from tests.support.team import Stage, apply
from tests.support.trees import BASE, SAYS, archive, link, saying, send, start_tree
from tests.support.users import new_user
from tests.support.waiting import wait_for

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


def refusal(response):
    return {each["field"]: each["message"] for each in expect(response, 422)["errors"]}


def test_a_tree_runs_and_shows_what_its_sender_claims(server):
    tree = saying("hello")

    run = start_tree(server, tree, tree_base=BASE).wait()

    assert run.returned("msg") == ["hello"]
    assert (run["project"], run["commit"], run["request"]["tree"]) == (None, None, run["id"])
    assert run["tree"] == {
        "sent_by": "admin",
        "files": 2,
        "size": len(SAYS) + 5,
        "directory": "",
        "claimed_base": BASE | {"more_changes": 0},
    }
    assert server.get(f"{run.path}/tree").content == tree


def test_what_does_not_go_with_a_tree_is_refused(server):
    tree = saying("x")

    assert "own files" in refusal(send(server, tree, playbook=None, template="any"))["tree"]
    assert "no ref" in refusal(send(server, tree, ref="main"))["ref"]
    assert "site.yml" in refusal(send(server, tree, playbook="sight.yml"))["playbook"]
    assert "no folder" in refusal(send(server, tree, tree_directory="ops"))["tree_directory"]
    assert "playbook" in refusal(send(server, tree, playbook="../site.yml"))
    assert "leads outside" in refusal(send(server, archive({"a": ""}, link("l", ".."))))["tree"]
    assert "multipart" in server.refusal(playbook="site.yml", tree="tree.tar.gz")["tree"]
    assert "no run" in server.refusal(playbook="site.yml", tree=10**9)["tree"]
    assert "tree_base" in server.refusal(playbook="hello.yml", tree_base=BASE)
    template = {"run": {"playbook": "site.yml", "tree": 1}}
    assert "run.tree" in server.refusal(f"/templates/{unique('t')}", "PUT", **template)
    assert send(new_user(server, "operator"), tree).status_code == 403


def test_a_key_takes_the_same_files_for_the_same_request(server):
    key, later = {"Idempotency-Key": unique("key")}, {"not_before": "2999-01-01T00:00:00Z"}
    first = start_tree(server, saying("one"), headers=key, **later)

    again = start_tree(server, saying("one", mtime=99), headers=key, **later)
    other = send(server, saying("two"), headers=key, **later)

    first.post("cancel")
    assert again["id"] == first["id"]
    assert "different request" in refusal(other)["Idempotency-Key"]


@slow
def test_a_rerun_keeps_its_tree_when_the_first_run_is_deleted(server):
    first = start_tree(server, saying("kept"), tree_base=BASE).wait()
    second = first.rerun()

    expect(server.delete(first.path), 204)

    third = second.rerun()
    assert (third.returned("msg"), third["tree"]) == (["kept"], first["tree"])
    assert server.sql("SELECT count(*) FROM tree_parts WHERE run_id = ?", first["id"]) == [(0,)]
    saved = server.post(f"{third.path}/save-as-template", json={"name": unique("t")})
    assert "working tree" in expect(saved, 409)["detail"]


@slow
def test_a_tree_is_previewed_dry_run_approved_and_applied(server, tmp_path):
    stage = Stage(server, tmp_path, approval=True)
    play = "[{hosts: all, gather_facts: false, tasks: [{copy: {src: v, dest: '%s'}, tags: t}]}]"
    tree = archive({"site.yml": play % "{{ state }}/{{ inventory_hostname }}", "v": "mine"})
    assert send(stage.dev, tree, inventory=stage.name).status_code == 403

    found = expect(send(stage.lead, tree, "/runs/preview", inventory=stage.name), 200)
    dry = start_tree(stage.lead, tree, inventory=stage.name, check=True, tree_base=BASE)
    assert expect(stage.approve(dry), 202)["tree"]["claimed_base"]["commit"] == BASE["commit"]
    assert (dry.wait()["status"], stage.versions()) == ("successful", {})
    real = apply(dry)
    expect(stage.approve(real), 202)

    play = {"name": "all", "hosts": "all", "tags": [], "tasks": [{"name": "copy", "tags": ["t"]}]}
    assert found == {"hosts": ["web1", "web2"], "tasks": ["copy"], "tags": ["t"], "plays": [play]}
    assert real.wait()["status"] == "successful"
    assert stage.versions() == {"web1": "mine", "web2": "mine"}
    assert stage.boss.get(f"{real.path}/tree").content == tree
    assert stage.dev.get(f"{real.path}/tree").status_code == 403


def test_only_an_editor_of_a_runs_environment_may_use_its_tree(server, tmp_path):
    stage, outsider = Stage(server, tmp_path, approval=True), new_user(server, "editor")
    run = start_tree(stage.lead, saying("private"), inventory=stage.name)
    asked = {"playbook": "site.yml", "tree": run["id"]}
    assert "no run" in outsider.refusal(**asked)["tree"]

    stage.change(members=stage.rules["members"] | {outsider.name: "viewer"})

    assert outsider.post("/runs", json=asked).status_code == 403
    run.post("cancel")


@slow
def test_a_project_gives_its_credential_and_settings_but_not_its_caches(
    server, save_project, tmp_path
):
    role = role_repository(tmp_path / "role", "[{debug: {msg: '{{ secret }}/{{ left }}'}}]")
    play = """
- hosts: localhost
  gather_facts: false
  pre_tasks: [{set_fact: {left: "{{ left | default('') }}%s", cacheable: true}}]
  roles: [shown]
"""
    facts = f"fact_caching = jsonfile\nfact_caching_connection = {tmp_path}/facts"
    files = {
        "ops/ansible.cfg": f"[defaults]\n{facts}",
        "ops/requirements.yml": f"[{{src: 'git+{role.url}', name: shown}}]",
        "ops/group_vars/all.yml": vaulted("secret: 7", "sesame-sesame"),
        "ops/site.yml": play % "R",
    }
    server.save(f"/credentials/{(key := unique('key'))}", vault_passwords={"a": "sesame-sesame"})
    git_url = Repository(tmp_path / "ops", files).url
    project = save_project(git_url=git_url, directory="ops", credential=key)
    assert server.run(project=project, playbook="site.yml").returned("msg")[-1] == "7/R"
    role.push({"tasks/main.yml": "[{debug: {msg: 'new {{ secret }}/{{ left }}'}}]"})

    tried = start_tree(
        server, archive(files | {"ops/site.yml": play % "T"}), project=project
    ).wait()
    real = server.run(project=project, playbook="site.yml")

    assert (tried["project"], tried["commit"], tried["tree"]["directory"]) == (project, None, "ops")
    assert tried.returned("msg")[-1] == "new 7/T"
    assert real.returned("msg")[-1] == "new 7/RR"


@slow
def test_a_saved_inventory_is_the_trees_only_in_its_own_project(server, save_project, tmp_path):
    project = save_project(git_url=Repository(tmp_path / "ops", {"hosts": "pushed\n"}).url)
    server.save(f"/inventories/{project}", project=project, path="hosts")
    tree = archive({"site.yml": SAYS, "word": "x", "hosts": "edited\n"})

    inside = start_tree(server, tree, inventory=project, project=project, exclusive=True).wait()
    apart = start_tree(server, tree, inventory=project, project="default").wait()

    assert ("edited" in inside["recap"], "pushed" in apart["recap"]) == (True, True)
    assert f"The inventory is that of project {project}" in apart.log()
    assert "the tree has that path too" in refusal(send(server, tree, inventory=project))["project"]


@slow
def test_a_tree_is_not_compared_with_another_projects_playbook(server, save_project, tmp_path):
    files = {(name := f"{unique('site')}.yml"): SAYS, "word": "x"}
    server.run(project=save_project(git_url=Repository(tmp_path / "r", files).url), playbook=name)

    first, second = (start_tree(server, archive(files), playbook=name).wait() for _ in range(2))

    assert server.get(f"{first.path}/compare/last-successful").status_code == 404
    assert server.get(f"{second.path}/compare/last-successful").status_code == 200


@slow
def test_an_async_job_of_a_tree_is_polled_after_its_run(server, gate):
    task = {"module": "shell", "args": gate.command, "async": 60, "poll": "0", "hosts": "localhost"}
    run = start_tree(server, saying("x"), playbook=None, **task).wait()

    gate.open()

    wait_for(lambda: run.refresh()["async_jobs"]["finished"] == 1, "the job's end")


@slow
def test_a_tree_stays_sealed_through_a_kill_a_new_key_and_a_restore(new_server, tmp_path):
    server = new_server(max_runs=0).up()
    noise = os.urandom(700_000)
    tree = archive({"site.yml": SAYS, "word": "survives", "noise": noise})
    run = start_tree(server, tree)
    stored = b"".join(files_under(server.instance).values())
    assert tree[5000:5040] not in stored and noise[5000:5040] not in stored

    assert server.cli("rotate-key").returncode == 0
    server.restart(signal.SIGKILL, max_runs=2)
    assert run.wait().returned("msg") == ["survives"]
    assert server.cli("backup", tmp_path / "backup.tar.gz").returncode == 0
    restored = new_server(retention_runs=1)
    assert restored.cli("restore", tmp_path / "backup.tar.gz").returncode == 0
    again = Run(restored.up(), run).rerun()

    assert again.returned("msg") == ["survives"]
    restored.restart()
    holders = "SELECT DISTINCT run_id FROM tree_parts"
    wait_for(lambda: restored.sql(holders) == [(again["id"],)], "retention")


@slow
def test_a_tree_runs_in_the_sandbox(new_server):
    server = new_server(sandbox=True).up()
    play = "[{hosts: localhost, gather_facts: false, tasks: [{command: cat linked}]}]"
    tree = archive(
        {"site.yml": play, "d/word": "boxed", ".git/config": ""}, link("linked", "d/word")
    )

    run = start_tree(server, tree, extra_vars={"ansible_python_interpreter": sys.executable}).wait()

    assert run.returned("stdout") == ["boxed"]
