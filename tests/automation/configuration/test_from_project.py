import hashlib
import hmac
import json

import pytest

from tests.support.client import expect
from tests.support.configuration import MASK, PING, Configured, applied, exported, refused, unique
from tests.support.git import vaulted
from tests.support.users import new_token, new_user
from tests.support.waiting import wait_for


def described(name, description, **more):
    return {"templates": {name: {"run": PING, "description": description} | more}}


def description_of(server, name):
    return server.get(f"/templates/{name}").json().get("description")


@pytest.mark.slow
def test_the_file_makes_changes_and_removes_things_that_nothing_else_may_edit(server, tmp_path):
    n = unique()
    schedules = {"schedules": {n: {"template": n, "cron": "@yearly"}}}
    project = Configured(server, tmp_path, described(n, "one") | schedules)
    wait_for(lambda: description_of(server, n) == "one")

    saved = server.get(f"/templates/{n}").json()
    assert saved["managed_by"] == project.name
    assert project.name in expect(server.put(f"/templates/{n}", json=saved), 409)["detail"]
    expect(server.delete(f"/schedules/{n}"), 409)
    refused(server, described(n, "other"), 409)
    assert f"schedules/{n}" not in applied(server, {"schedules": {}}, prune=True, dry_run=True)
    tried = applied(server, described(n, "two"), dry_run=True, project=project.name)
    assert tried == {f"templates/{n}": "replace", f"schedules/{n}": "delete"}

    commit = project.push(described(n, "two"))
    assert project.sync() is None
    assert (description_of(server, n), project.read()["config_commit"]) == ("two", commit)
    expect(server.get(f"/schedules/{n}"), 404)
    details = server.all_of("/audit", target=f"schedules/{n}")[0]["details"]
    assert details == {"project": project.name, "commit": commit}

    server.save(project.path, git_url=project.repository.url)
    assert server.save(f"/templates/{n}", run=PING)["managed_by"] is None
    server.save(project.path, **project.body)
    assert "does not manage it" in project.sync()
    applied(server, described(n, "mine", managed_by=project.name))
    assert (project.sync(), description_of(server, n)) == (None, "two")
    expect(server.delete(project.path), 204)
    assert server.get(f"/templates/{n}").json()["managed_by"] is None


@pytest.mark.slow
def test_a_project_that_is_out_of_sight_is_not_named_by_its_things(new_server, tmp_path):
    server = new_server().up()
    n, outsider = unique(), new_user(server, "editor")
    server.save(f"/environments/{n}")
    server.save(f"/credentials/{n}", username="git", environment=n)
    project = Configured(server, tmp_path, described(n, "one"), credential=n)
    assert project.sync() is None
    expect(outsider.get(project.path), 404)

    saved, export = outsider.get(f"/templates/{n}").json(), exported(outsider)
    refusals = [
        expect(outsider.put(f"/templates/{n}", json=saved), 409),
        expect(outsider.delete(f"/templates/{n}"), 409),
        refused(outsider, described(n, "one", managed_by=project.name), 409),
    ]

    assert saved["managed_by"] == MASK
    assert project.name not in json.dumps([refusals, export, outsider.all_of("/templates")])
    assert applied(outsider, export) == {}
    assert applied(outsider, described(n, "one", managed_by=MASK)) == {}


@pytest.mark.slow
def test_a_bad_file_leaves_the_last_good_set_up(server, tmp_path):
    n = unique()
    project = Configured(server, tmp_path, described(n, "good"))
    assert project.sync() is None
    good, work = project.repository.commit, project.repository.work
    (tmp_path / "outside.yml").write_text("{}")

    for document, cause in [
        ("templates: [\n", "not valid YAML"),
        ("# Nothing yet\n", "empty"),
        ("templates: {}\ntemplates: {}\n", "Line 2, templates: This key is repeated"),
        ({"environments": {n: {}}}, "cannot define an environment"),
        ({"projects": {n: {"path": str(tmp_path)}}}, "folder project"),
        ({"projects": {project.name: project.body}}, "that project itself"),
        ({"credentials": {n: {"password": "hunter22"}}}, "in clear"),
        ({"inventories": {n: {"inventory_text": "a ansible_password=hunter22"}}}, "in clear"),
        (described(n, "bad", webhook={"secret": "hunter22"}), "in clear"),
        (
            {"templates": {n: {"run": {"project": project.name, "playbook": "a.yml"}}}},
            "no playbook",
        ),
        ("#" * (17 << 20), "larger than"),
    ]:
        project.push(document)
        assert cause in (error := project.sync())
        assert "hunter22" not in error
    (work / "playdeck.yml").unlink()
    project.repository.push({})
    assert "has no file playdeck.yml" in project.sync()
    (work / "playdeck.yml").symlink_to(tmp_path / "outside.yml")
    project.repository.push({})
    assert "leads outside" in project.sync()
    assert (description_of(server, n), project.read()["config_commit"]) == ("good", good)

    (work / "playdeck.yml").unlink()
    (work / "playdeck.yml").symlink_to("real.yml")
    project.repository.push({"real.yml": "{}"})
    assert project.sync() is None
    expect(server.get(f"/templates/{n}"), 404)


def test_a_folder_projects_file_starts_at_its_directory(server, tmp_path):
    n = unique()
    (tmp_path / "p/infra").mkdir(parents=True)
    (tmp_path / "c.json").write_text(json.dumps(described(n, "one")))
    (file := tmp_path / "p/infra/c.json").symlink_to(tmp_path / "c.json")
    server.save(f"/projects/{n}", path=str(tmp_path / "p"), directory="infra", config="c.json")
    assert "leads outside" in server.post(f"/projects/{n}/sync").json()["config_error"]

    (tmp_path / "c.json").replace(file)
    assert server.post(f"/projects/{n}/sync").json()["config_error"] is None
    assert description_of(server, n) == "one"
    assert "config" in server.refusal(f"/projects/{n}", "PUT", git_url="/r", config="../c.yml")


def test_secrets_are_references_vaulted_or_supplied(server, tmp_path):
    n = unique()
    run = PING | {
        "secret_vars": {"pin": {"__ansible_vault": vaulted("4711", "pw")}},
        "extra_vars": {"ansible_password": "{{ pin }}"},
    }
    document = {
        "credentials": {n: {"password": {"lookup": "env", "terms": ["PW"]}}},
        "templates": {n: {"run": run, "webhook": {"secret": MASK}}},
    }
    project = Configured(server, tmp_path, document)
    assert f"templates.{n}.webhook.secret: Supply this" in project.sync()

    for secret in ("first-secret", "second-secret"):
        supplied = {f"templates.{n}.webhook.secret": secret}
        server.save(project.path, **project.body, config_secrets=supplied)
        assert project.sync() is None
        assert deliver(server, n, secret, project, "other").status_code == 200
        assert secret not in exported(server) + server.get(project.path).text


def deliver(server, template, secret, project, branch="main", commit=None):
    about = {"clone_url": project.repository.url, "default_branch": "main"}
    push = {"ref": f"refs/heads/{branch}", "after": commit or project.repository.commit}
    body = json.dumps(push | {"repository": about}).encode()
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": "push", "X-Hub-Signature-256": f"sha256={signature}"}
    return server.post(f"/templates/{template}/webhook", content=body, headers=headers)


def test_a_push_is_applied_before_its_launch_and_a_late_one_takes_nothing_back(server, tmp_path):
    n = unique()

    def version(label):
        return described(n, label, run=PING | {"name": label}, webhook={"secret": MASK})

    supplied = {f"templates.{n}.webhook.secret": "s3cret"}
    project = Configured(server, tmp_path, version("one"), config_secrets=supplied)
    project.sync()
    late = project.push(version("two"))
    project.push(version("three"))

    run_id = expect(deliver(server, n, "s3cret", project), 202)["run_id"]
    assert server.get(f"/runs/{run_id}").json()["name"] == "three"

    deliver(server, n, "s3cret", project, commit=late)
    project.push(version("other"), branch="other")
    deliver(server, n, "s3cret", project, "other")
    assert description_of(server, n) == "three"


@pytest.mark.slow
def test_a_runs_fetch_applies_only_the_projects_own_ref(server, tmp_path):
    n = unique()
    project = Configured(server, tmp_path, described(n, "one"))
    project.sync()
    site = {"project": project.name, "playbook": "site.yml"}
    old = server.run(**site)

    project.push(described(n, "two"))
    server.run(**site)
    wait_for(lambda: description_of(server, n) == "two")

    project.push(described(n, "other"), branch="other")
    server.run(**site, ref="other")
    server.run(**site, ref=old["commit"])
    project.push(described(n, "three"))
    server.run(**site)
    wait_for(lambda: description_of(server, n) == "three")
    changes = [each["changes"] for each in server.all_of("/audit", target=f"templates/{n}")]
    assert [each["description"]["to"] for each in changes] == ["three", "two", "one"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [{"ref": "main"}, {"directory": "."}, {"config": "./playdeck.yml"}]
)
def test_whoever_chooses_the_file_lends_it_only_their_own_rights(server, tmp_path, change):
    n, editor = unique(), new_user(server, "editor")
    server.save(f"/environments/{n}")
    project = Configured(server, tmp_path, {})
    editor.save(project.path, **project.body, strategy="free")
    guarded = {n: {"username": "a", "environment": n}}
    project.push({"credentials": guarded})
    assert project.sync() is None

    project.push({"credentials": {"x": {"username": "a", "environment": f"{n}x"}}})
    assert f"`{n}`" in project.sync()
    assert n not in editor.get(project.path).json()["config_error"]

    editor.save(project.path, **project.body | change)
    project.push({"credentials": {f"{n}-2": guarded[n]}})
    assert "no environment named" in project.sync()
    project.push({})
    assert project.sync() is None
    expect(server.get(f"/credentials/{n}"), 200)


def test_the_file_has_its_users_present_rights_and_their_tokens_limit(server, tmp_path):
    n, admin = unique(), new_user(server, "admin")
    server.save(f"/environments/{n}")
    server.save(f"/environments/{n}-b")
    limited = new_token(server, admin.name, role="editor")
    project = Configured(
        server, tmp_path, {"credentials": {n: {"username": "a", "environment": n}}}, limited
    )
    assert project.sync() is None
    project.push({"credentials": {n: {"username": "a"}}})
    assert "Only an admin" in project.sync()

    project.push(described(n, "one"))
    server.save(f"/users/{admin.name}", role="viewer")
    assert "editor role" in project.sync()
    expect(server.delete(f"/users/{admin.name}"), 204)
    assert "deleted or disabled" in project.sync()
    server.save(project.path, **project.body)
    assert project.sync() is None


@pytest.mark.slow
def test_an_export_rebuilds_a_server_whose_project_manages_things(new_server, tmp_path):
    first, second = new_server().up(), new_server().up()
    project = Configured(first, tmp_path, described("deploy", "one"))
    project.sync()
    first.save("/schedules/own", template="deploy", cron="@yearly")

    applied(second, exported(first))
    project.push(described("deploy", "two"))

    assert second.post(f"{project.path}/sync").json()["config_error"] is None
    assert description_of(second, "deploy") == "two"
    assert len(applied(second, {"projects": {}, "templates": {}, "schedules": {}}, prune=True)) == 3
