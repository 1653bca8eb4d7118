"""What the server writes by itself, and so with everything in sight, stays in its environment."""

from datetime import timedelta

import pytest

from tests.support.buttons import HOOK_SECRET, as_github, push_payload
from tests.support.client import expect
from tests.support.in_process import InProcess
from tests.support.team import Stage
from webapp.automation.schedules.chores import due_schedules, fire
from webapp.core.storage.database import now

PING = {"module": "ping", "hosts": "all"}


@pytest.fixture
def app(tmp_path):
    made = InProcess(tmp_path)
    for name in ("production", "staging"):
        made.save(f"/environments/{name}", members={"dev": "editor"} if name == "staging" else {})
        made.save(f"/inventories/{name}", inventory=["web1"], environment=name)
    made.save("/users/dev", role="editor")
    token = expect(made.post("/users/dev/tokens", json={"name": "test"}), 201)["token"]
    made.as_dev = lambda path: made.get(path, headers={"Authorization": f"Bearer {token}"})
    yield made
    made.stop()


def save_template(app, inventories, **own):
    app.save("/templates/deploy", run=PING | own, ask=["inventory"], inventories=inventories)


def fire_tomorrow(app):
    with app.inside():
        for each in due_schedules(tomorrow := now() + timedelta(days=1)):
            fire(each, tomorrow)


def test_a_schedules_refusal_names_no_inventory_of_another_environment(app):
    app.save("/inventories/spare", inventory=["web2"], environment="staging")
    save_template(app, ["production", "staging", "spare"])
    app.save("/schedules/nightly", template="deploy", inventory="staging", cron="@daily")
    save_template(app, ["production", "spare"])

    fire_tomorrow(app)

    message = app.as_dev("/schedules/nightly").json()["last_firing"]["message"]
    assert "spare" in message
    assert "production" not in message


def test_a_schedule_stays_hidden_when_its_template_gives_up_its_own_inventory(app):
    save_template(app, ["production", "staging"], inventory="production")
    app.save("/schedules/nightly", template="deploy", cron="@daily")

    save_template(app, ["production", "staging"])

    assert app.as_dev("/schedules/nightly").status_code == 404


def test_firings_and_pushes_stay_behind_when_their_template_moves(app):
    def save_template_for(inventory):
        run = PING | {"inventory": inventory}
        app.save("/templates/deploy", run=run, webhook={"secret": HOOK_SECRET})

    save_template_for("production")
    app.save("/schedules/nightly", template="deploy", cron="@daily")
    fire_tomorrow(app)
    push = push_payload("", "a" * 40)
    expect(app.post("/templates/deploy/webhook", content=push, headers=as_github(push)), 202)

    save_template_for("staging")

    for path in ("/schedules/nightly/firings", "/templates/deploy/webhook/deliveries"):
        assert [each["outcome"] for each in app.all_of(path)] == ["started"]
        assert app.as_dev(path).json()["items"] == []


@pytest.mark.slow
def test_each_environment_has_its_own_cache_of_facts(new_server, tmp_path):
    server, project = new_server().up(), tmp_path / "project"
    project.mkdir()
    server.save("/projects/site", path=str(project))
    stages = [Stage(server, tmp_path, name, hosts=["web1"]) for name in ("production", "staging")]
    tasks = [
        {"debug": {"msg": "{{ kept | default('nothing') }}"}},
        {"set_fact": {"kept": "{{ state | basename }}", "cacheable": True}},
    ]
    run = {"hosts": "all", "project": "site", "tasks": tasks}
    asking = {"ask": ["inventory"], "inventories": [each.name for each in stages]}
    server.save("/templates/deploy", run=run, **asking)

    for path in (".facts", tmp_path / "facts"):
        config = f"[defaults]\nfact_caching = jsonfile\nfact_caching_connection = {path}\n"
        (project / "ansible.cfg").write_text(config)
        runs = [
            each.dev.run(template="deploy", inventory=each.name) for each in (*stages, stages[0])
        ]

        assert [each.returned("msg")[0] for each in runs] == ["nothing", "nothing", "production"]
    assert server.get("/trends?template=deploy").json()["inventory"] == "production"
