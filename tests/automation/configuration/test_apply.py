import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support.client import expect
from tests.support.configuration import MASK, PING, applied, exported, post, refused, unique
from tests.support.git import Repository
from tests.support.machine import program
from tests.support.users import new_user
from tests.support.waiting import wait_for

REFERENCE = {"lookup": "file", "terms": ["/run/secrets/sudo"]}


def everything(n):
    """Each entry comes before what it needs."""
    return {
        "schedules": {n: {"template": f"{n}-all", "cron": "@yearly"}},
        "templates": {
            f"{n}-all": {"steps": [{"name": "one", "template": f"{n}-one"}]},
            f"{n}-one": {"run": {"project": n, "playbook": "site.yml", "inventory": n}},
        },
        "inventories": {n: {"project": n, "path": "hosts", "environment": n}},
        "projects": {n: {"git_url": "/srv/none.git", "credential": n}},
        "credentials": {n: {"username": "deploy", "become_password": REFERENCE}},
        "environments": {n: None},
    }


def test_a_document_is_applied_in_any_order_and_then_changes_nothing(server):
    document = everything(n := unique())
    document["notifications"] = {n: {"url": "http://127.0.0.1:9/x", "templates": [f"{n}-all"]}}
    assert set(applied(server, document, dry_run=True).values()) == {"create"}
    assert server.get(f"/credentials/{n}").status_code == 404

    assert len(applied(server, document)) == 8
    assert server.sql("SELECT environments FROM schedules WHERE name = ?", n)[0][0] == f'["{n}"]'
    (entry,) = server.all_of("/audit", target=f"schedules/{n}")
    assert (entry["user"], entry["details"]) == ("admin", {"through": "config"})

    before = server.get(f"/schedules/{n}").json()
    document["schedules"][n]["timezone"] = "UTC"
    assert applied(server, document) == {}
    assert server.get(f"/schedules/{n}").json() == before
    assert len(server.all_of("/audit", target=f"schedules/{n}")) == 1
    expect(server.delete(f"/notifications/{n}"), 204)


def test_every_error_is_told_with_its_line_and_nothing_is_saved(server):
    n = unique()
    text = f"""\
credentials:
  {n}: {{username: deploy}}
  {n}-lost: {{password: '{MASK}', env: {{A: '{MASK}'}}}}
templates:
  {n}:
    run:
      module: ping
      hosts: localhost
      forkz: 3
  {n}-echo: {{run: {{module: ping, hosts: all, credential: {n}-lost}}}}
schedules:
  {n}: {{cron: '@daily',
    template: nothing-{n}}}
template: {{}}
"""
    errors = expect(post(server, text), 422)["errors"]

    assert [(each["line"], each["field"].replace(n, "n")) for each in errors] == [
        (3, "credentials.n-lost.password"),
        (3, "credentials.n-lost.env.A"),
        (9, "templates.n.run.forkz"),
        (13, "schedules.n.template"),
        (14, "template"),
    ]
    assert server.get(f"/credentials/{n}").status_code == 404


def test_nothing_is_blamed_for_the_old_version_of_a_template_at_fault(server):
    n = unique()
    server.save(f"/templates/{n}", run=PING)
    launch = {"template": n, "extra_vars": {"v": "1"}}
    steps = [{"name": "a"} | launch, {"name": "b", "template": unique()}]
    templates = {n: {"run": PING, "survey": [{"name": "v"}], "typo": 1}, f"{n}p": {"steps": steps}}
    schedules = {n: launch | {"cron": "@yearly"}, f"{n}s": launch | {"cron": "61 * * * *"}}

    assert refused(server, {"templates": templates, "schedules": schedules}).keys() == {
        f"templates.{n}.typo",
        f"templates.{n}p.steps.1.template",
        f"schedules.{n}s.cron",
    }


@pytest.mark.slow
def test_ansible_is_asked_about_an_inventory(server):
    n = unique()
    errors = refused(server, {"inventories": {n: {"inventory_text": "[web:nonsense]\na\n"}}})
    assert list(errors) == [f"inventories.{n}.inventory_text"]


def test_a_diff_holds_no_secret(server):
    n = unique()
    server.save(f"/credentials/{n}", username="a", password="old-secret")
    assert applied(server, {"credentials": {n: {"username": "a", "password": MASK}}}) == {}

    answer = post(server, {"credentials": {n: {"username": "b", "password": "new-secret"}}})

    (change,) = answer.json()["changes"]
    assert change["diff"] == {"username": {"from": "a", "to": "b"}, "password": "changed"}


def test_things_move_to_another_environment_together(server):
    n = unique()

    def placed(environment):
        return {
            "credentials": {n: {"username": "a", "environment": environment}},
            "inventories": {n: {"project": "default", "path": ".", "environment": environment}},
        }

    run = PING | {"inventory": n, "credential": n}
    rest = {"environments": {f"{n}-a": {}, f"{n}-b": {}}, "templates": {n: {"run": run}}}
    applied(server, placed(f"{n}-a") | rest)

    half = {"credentials": placed(f"{n}-b")["credentials"]}
    assert "only one environment" in refused(server, half, 409)[f"credentials.{n}"]
    assert len(applied(server, placed(f"{n}-b"))) == 2
    assert server.sql("SELECT environments FROM templates WHERE name = ?", n)[0][0] == f'["{n}-b"]'


@pytest.mark.slow
def test_an_inventorys_past_runs_follow_it_into_an_environment(server):
    n = unique()
    server.save(f"/inventories/{n}", inventory=["a"])
    run = server.run(**PING, inventory=n)

    inventory = {"inventory": ["a"], "environment": n}
    applied(server, {"inventories": {n: inventory}, "environments": {n: {}}})

    assert run.refresh()["environment"] == n


def test_a_pipeline_and_its_step_change_places(server):
    a, b = unique(), unique()

    def pipeline_of(outer, inner):
        steps = [{"name": "one", "template": inner}]
        return {"templates": {outer: {"steps": steps}, inner: {"run": PING}}}

    applied(server, pipeline_of(a, b))
    assert set(applied(server, pipeline_of(b, a)).values()) == {"replace"}


def test_an_unchanged_entry_must_work_with_the_changed_ones(server):
    n = unique()
    schedule = {"template": n, "cron": "@yearly", "extra_vars": {"size": "s"}}
    template = {"run": PING, "survey": [{"name": "size"}]}
    applied(server, {"templates": {n: template}, "schedules": {n: schedule}})

    errors = refused(server, {"templates": {n: {"run": PING}}, "schedules": {n: schedule}})
    assert list(errors) == [f"schedules.{n}.extra_vars.size"]

    both = {"templates": {n: {"run": PING}}, "schedules": {n: schedule | {"extra_vars": {}}}}
    assert "warnings" not in expect(post(server, both), 200)


@pytest.mark.slow
def test_the_callers_rights_hold_and_a_partial_document_harms_nothing(server):
    n, hidden = unique(), unique()
    user = new_user(server, "editor")
    inventories = {e: {"project": "default", "path": ".", "environment": e} for e in (n, hidden)}
    steps = [
        {"name": "a", "template": n, "inventory": hidden},
        {"name": "b", "template": n, "inventory": n, "when": "failure"},
    ]
    run = PING | {"secret_vars": {"pin": "4711"}}
    template = {"run": run, "ask": ["inventory"], "inventories": [n, hidden]}
    whole = {
        "environments": {n: {"members": {user.name: "operator"}}, hidden: {}},
        "inventories": inventories,
        "templates": {n: template, f"{n}-all": {"steps": steps}},
    }
    applied(server, whole)

    refusal = expect(user.get("/config"), 403)["detail"]
    assert "Ask an admin" in refusal and hidden not in refusal

    seen = {"run": PING | {"secret_vars": {"pin": "********"}}, "ask": ["inventory"]}
    seen["inventories"] = [n]
    assert applied(user, {"templates": {n: seen}}, dry_run=True) == {}
    for edited in (seen | {"description": "x"}, seen | {"run": run}):
        assert list(refused(user, {"templates": {n: edited}}, 403)) == [f"templates.{n}"]
    refused(user, {"environments": {unique(): {}}}, 403)
    refused(user, {"projects": {n: {"path": "/srv"}}}, 403)
    refused(user, {"inventories": {hidden: {"inventory": ["a"]}}}, 404)
    assert applied(server, whole) == {}


def test_curl_sends_a_file_as_the_body_or_as_an_upload(server, tmp_path):
    n = unique()
    (tmp_path / "c.yml").write_text(f"credentials:\n  {n}: {{username: a&b=c}}\n")
    curl = [program("curl"), "-sS", "--noproxy", "*", "-H", f"Authorization: Bearer {server.token}"]
    for way in (["--data-binary", "@c.yml"], ["-F", "config=@c.yml"]):
        address = f"{server.url}/api/v1/config?dry_run=true"
        answer = json.loads(subprocess.check_output([*curl, *way, address], cwd=tmp_path))
        assert answer["changes"][0]["diff"] == {"username": {"from": None, "to": "a&b=c"}}

    misplaced = server.post("/config", files={"config": b"{}"}, data={"dry_run": "true"})
    assert "?dry_run=true" in expect(misplaced, 400)["detail"]


def test_applies_at_the_same_time_create_a_thing_once(server):
    document = {"credentials": {unique(): {"username": "a"}}}
    with ThreadPoolExecutor(3) as pool:
        assert sum(map(len, pool.map(lambda _: applied(server, document), range(3)))) == 1


@pytest.mark.slow
def test_a_dry_run_needs_no_write_lock(server):
    holder = sqlite3.connect(server.instance / "playdeck.db")
    try:
        holder.execute("BEGIN IMMEDIATE")
        assert len(applied(server, everything(unique()), dry_run=True)) == 7
    finally:
        holder.close()


@pytest.mark.slow
def test_an_export_rebuilds_an_empty_server_and_pruning_empties_it(new_server, tmp_path, gate):
    first, second = new_server().up(), new_server().up()
    document = everything("shop")
    url = Repository(tmp_path / "r", {"site.yml": "- hosts: all\n", "hosts": "a\n"}).url
    document["projects"]["shop"] = {"git_url": url}
    document["notifications"] = {"mail": {"url": "json://127.0.0.1:9"}}
    applied(first, document)
    text = exported(first)
    assert yaml.safe_load(text) == first.get("/config").json()
    assert applied(first, text, prune=True) == {}

    assert list(refused(second, text)) == ["notifications.mail.url"]
    assert "url" in str(refused(second, text.replace(MASK, "nosuchservice://x")))
    applied(second, text.replace(MASK, "json://127.0.0.1:9"))
    assert exported(second) == text

    expect(second.post("/projects/shop/sync"), 200)
    (cache,) = second.instance.rglob("*.git")
    nothing = {kind: {} for kind in document}
    held = refused(second, {"projects": {}}, 409, prune=True)["projects.shop"]
    assert "would be deleted. The project shop is in use" in held
    assert len(applied(second, nothing, prune=True, dry_run=True)) == 8
    run = second.start(tasks=[gate.task], hosts="localhost", credential="shop")
    assert f"runs/{run['id']}" in refused(second, nothing, 409, prune=True)["credentials.shop"]
    assert cache.exists()
    run.post("cancel")
    wait_for(lambda: post(second, nothing, prune=True).status_code == 200)
    assert not cache.exists()
    assert [each["name"] for each in second.all_of("/projects")] == ["default"]
