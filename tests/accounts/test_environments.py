"""Who is in an environment, and what is."""

from contextlib import ExitStack

import pytest

from tests.support.buttons import unique
from tests.support.client import expect
from tests.support.git import write_files
from tests.support.receiver import Receiver
from tests.support.team import Stage, conflict
from tests.support.users import new_token, new_user

FAR = "2999-01-01T00:00:00Z"
PING = {"module": "ping", "hosts": "all"}


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture(scope="module")
def staging(server, tmp_path_factory):
    return Stage(server, tmp_path_factory.mktemp("hosts"), "staging")


@pytest.fixture(scope="module")
def production(server, tmp_path_factory):
    return Stage(server, tmp_path_factory.mktemp("hosts"), "production")


@pytest.fixture(scope="module")
def outsider(server):
    return new_user(server, "editor")


def names(client, path):
    return [each["name"] for each in client.all_of(path)]


def test_the_highest_role_of_a_user_and_their_groups_wins_under_a_tokens_limit(server, tmp_path):
    user = new_user(server, "viewer", groups=["devs"])
    stage = Stage(server, tmp_path)
    request = PING | {"inventory": stage.name, "not_before": FAR}
    stage.change(members={user.name: "viewer", "@devs": "editor"})

    assert user.post("/runs", json=request).status_code == 202
    assert user.post("/runs", json={"module": "ping", "hosts": "localhost"}).status_code == 403
    limited = new_token(server, user.name, role="operator")
    assert limited.post("/runs", json=request).status_code == 403
    server.save(f"/users/{user.name}", groups=[])
    assert user.post("/runs", json=request).status_code == 403


def test_an_editor_elsewhere_has_only_their_role_here(server, tmp_path):
    editor, stage = new_user(server, "editor"), Stage(server, tmp_path)
    stage.change(members={editor.name: "viewer"})
    run = server.start(**PING, inventory=stage.name, not_before=FAR)

    assert editor.get(run.path).status_code == 200
    assert stage.name not in names(editor, "/inventories")
    for refused in (
        editor.post(f"{run.path}/cancel"),
        editor.post("/runs", json=PING | {"inventory": stage.name}),
        editor.post("/runs/preview", json=PING | {"inventory": stage.name}),
        editor.get(f"/inventories/{stage.name}"),
        editor.put(f"/templates/{unique('t')}", json={"run": PING | {"inventory": stage.name}}),
        editor.put(f"/environments/{stage.name}", json={}),
    ):
        assert refused.status_code == 403, refused.text


def test_one_template_serves_two_environments(server, staging, production):
    name, both = unique("deploy"), ["staging", "production"]
    run = PING | {"inventory": "production"}
    server.save(f"/templates/{name}", run=run, ask=["inventory"], inventories=both)

    launched = staging.dev.start(template=name, inventory="staging", not_before=FAR)

    assert launched["environment"] == "staging"
    assert "production" not in staging.dev.get(f"/templates/{name}").text
    for choice in ({}, {"inventory": "production"}, {"inventory": ["web1"]}):
        refusal = staging.dev.refusal(template=name, **choice)
        assert refusal == {"inventory": "Choose one of these: staging."}
    assert (
        staging.lead.put(
            f"/templates/{name}", json={"run": PING | {"inventory": "staging"}}
        ).status_code
        == 403
    )


def test_nothing_can_be_in_two_environments(server, staging, production):
    key, name = unique("key"), unique("deploy")
    request = PING | {"inventory": "staging", "credential": key}
    server.save(f"/credentials/{key}", username="x")
    server.save(f"/templates/{name}", run=request)

    moved = server.put(f"/credentials/{key}", json={"username": "x", "environment": "production"})
    assert f"the template {name} would be in production" in conflict(moved)
    server.delete(f"/templates/{name}")
    server.save(f"/credentials/{key}", username="x", environment="production")
    assert "only one environment" in server.refusal(**request)[""]
    assert "only one environment" in server.refusal(f"/templates/{name}", "PUT", run=request)[""]


def test_what_uses_a_credential_follows_it_in_and_only_an_admin_takes_it_out(
    server, production, outsider
):
    name = unique("thing")
    server.save(f"/credentials/{name}", username="x")
    server.save(f"/inventories/{name}", inventory=["web1"], credential=name)
    server.save(f"/templates/{name}", run=PING | {"inventory": name})
    server.save(f"/schedules/{name}", template=name, cron="0 0 1 1 *")
    earlier = [
        server.start(template=name, not_before=FAR),
        server.start(**PING, inventory=[{"hostname": "a", "credential": [name]}], not_before=FAR),
    ]
    paths = [f"/{kind}/{name}" for kind in ("credentials", "inventories", "templates", "schedules")]

    server.save(paths[0], username="x", environment="production")

    assert {outsider.get(path).status_code for path in (*paths, *(r.path for r in earlier))} == {
        404
    }
    assert outsider.put(paths[0], json={"username": "mine"}).status_code == 404
    assert production.lead.put(paths[0], json={"username": "x"}).status_code == 403
    assert "no longer" in server.save(paths[0], username="x")["warnings"][0]
    assert {outsider.get(path).status_code for path in paths} == {200}
    assert outsider.get(earlier[0].path).status_code == 404


def test_a_shared_thing_is_edited_only_by_an_editor_of_all_that_it_serves(
    server, production, outsider
):
    name = unique("shared")
    outsider.save(f"/credentials/{name}", env={"ANSIBLE_CONFIG": "harmless"})
    server.save(f"/templates/{name}", run=PING | {"inventory": "production", "credential": name})

    refused = outsider.put(f"/credentials/{name}", json={"env": {"ANSIBLE_CONFIG": "other"}})

    assert refused.status_code == 403
    assert "production" not in refused.text


def test_the_runs_of_a_deleted_environment_are_for_admins(server, tmp_path, outsider):
    stage = Stage(server, tmp_path)
    run = server.start(**PING, inventory=stage.name, not_before=FAR)
    run.post("cancel")
    assert f"inventories/{stage.name}" in conflict(server.delete(f"/environments/{stage.name}"))

    expect(server.delete(f"/inventories/{stage.name}"), 204)
    expect(server.delete(f"/environments/{stage.name}"), 204)

    assert [each.get(run.path).status_code for each in (server, stage.dev, outsider)] == [
        200,
        404,
        404,
    ]


def test_a_namesake_of_a_deleted_user_inherits_nothing(server, tmp_path):
    stage = Stage(server, tmp_path, approval=True)

    expect(server.delete(f"/users/{stage.dev.name}"), 204)

    assert names(new_user(server, "editor", stage.dev.name), "/environments") == []
    assert "last approver" in conflict(server.delete(f"/users/{stage.boss.name}"))


def test_a_stream_closes_when_its_viewer_is_removed(server, tmp_path):
    stage = Stage(server, tmp_path)
    run = server.start(**PING, inventory=stage.name, not_before=FAR)
    feed = f"{server.url}{run.path}/feed?live=true"
    paths = f"{run.path}/stream", f"{run.path}/log?follow=true", feed

    with ExitStack() as stack:
        streams = [stack.enter_context(stage.dev.stream("GET", path)) for path in paths]
        assert [each.status_code for each in streams] == [200] * 3
        stage.change(members={})
        for each in streams:
            each.read()

    assert run.refresh()["status"] == "queued"


@pytest.mark.slow
def test_a_notification_tells_of_no_more_than_its_saver_sees(server, production, outsider):
    with Receiver() as theirs, Receiver() as ours:
        outsider.save("/notifications/theirs", url=theirs.url, on=["canceled"])
        server.save("/notifications/ours", url=ours.url, on=["canceled"])

        for inventory in ("production", ["web1"]):
            server.start(**PING, inventory=inventory, not_before=FAR).post("cancel")

        ours.wait_for(2)
        theirs.wait_for(1)
        assert [each.json["run"]["environment"] for each in ours.received] == [
            "production",
            None,
        ]
        assert [each.json["run"]["environment"] for each in theirs.received] == [None]
    assert len(outsider.all_of("/notifications/ours/deliveries")) == 1
    assert outsider.delete("/notifications/ours").status_code == 403


def test_the_audit_says_what_changed_and_with_which_token(server):
    path, run = f"/templates/{unique('t')}", {"module": "ping", "hosts": "localhost"}
    server.save(path, run=run | {"secret_vars": {"a": "first secret", "b": "kept"}}, approval=True)

    server.save(path, run=run | {"secret_vars": {"a": "second secret", "b": "********"}})

    replaced, created = server.all_of("/audit", target=path[1:])
    assert replaced["changes"] == {
        "approval": {"from": True, "to": None},
        "run.secret_vars.a": "changed",
    }
    assert replaced["token"]["name"] == "admin.token"
    assert "first secret" not in str(created)


def test_an_environments_inventory_is_not_reached_by_naming_its_files(server, tmp_path):
    prod, outsider = Stage(server, tmp_path), new_user(server, "editor")
    files = {"site.yml": "[]", "inv/prod/hosts": "p1", "inv/test/hosts": "t1", "inv/all.yml": "{}"}
    project = server.save(f"/projects/{prod.name}", path=str(write_files(tmp_path / "ops", files)))
    saved = {"project": project["name"], "environment": prod.name}
    server.save(f"/inventories/{prod.name}", **saved, path=["inv/all.yml", "inv/prod"])
    server.save(f"/credentials/{prod.name}", username="deploy", environment=prod.name)
    asked = {"project": project["name"], "playbook": "site.yml"}

    for paths in (["inv/prod/", "./inv/all.yml"], ["inv/all.yml", "inv/prod/hosts"], "inv"):
        told = server.refusal(**asked, inventory_paths=paths)["inventory_paths"]
        assert f"saved inventory {prod.name}" in told
    told = outsider.refusal(**asked, inventory_paths="inv")["inventory_paths"]
    assert "not in" in told and prod.name not in told
    assert not outsider.start(**asked, inventory_paths=["inv/all.yml", "inv/test"])["environment"]
    inside = server.start(**asked, inventory_paths="inv", credential=prod.name)
    assert inside["environment"] == prod.name
