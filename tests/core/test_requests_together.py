"""Requests that come together, or are large, neither block nor undo each other."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support.client import expect
from tests.support.heavy import PING, at_once, ini_inventory, sign_in, yaml_inventory
from tests.support.in_process import InProcess
from tests.support.light_server import LightServer
from tests.support.users import PASSWORD
from tests.support.visitor import Visitor
from webapp.automation.templates import from_run
from webapp.core.named import store
from webapp.core.reading import documents
from webapp.core.storage import encryption
from webapp.runs import delete, enqueue

ROUNDS = 15


@pytest.fixture(scope="module")
def holding(tmp_path_factory):
    """Its runs stay queued."""
    server = LightServer(tmp_path_factory.mktemp("holding"), max_runs=0)
    yield server.up()
    server.destroy()


def statuses(*calls):
    return tuple(each.status_code for each in at_once(*calls))


def test_twenty_launches_on_a_large_saved_inventory_are_all_accepted(holding):
    saved = holding.save("/inventories/large", inventory_text=yaml_inventory(5000))
    assert "has not checked" in saved["warnings"][0]
    launch = partial(holding.post, "/runs", json=PING | {"inventory": "large"})

    assert statuses(*[launch] * 20) == (202,) * 20


def test_a_saved_inventory_is_not_parsed_again_for_a_launch(app, monkeypatch):
    text = yaml_inventory(600)
    app.save("/inventories/large", inventory_text=text)
    app.save("/templates/large", run=PING | {"inventory_text": text})
    parsed = []
    compose = documents.yaml.compose
    monkeypatch.setattr(
        documents.yaml, "compose", lambda text, **more: parsed.append(text) or compose(text, **more)
    )

    app.start(inventory="large", **PING)
    app.start(template="large")
    assert parsed == []

    app.save("/inventories/large", inventory_text=text.replace("one-for", "another-for"))
    assert parsed


@pytest.mark.slow
def test_small_requests_are_answered_while_a_large_one_is_read(holding):
    request = PING | {"inventory_text": ini_inventory(30_000)}
    answered = 0

    with ThreadPoolExecutor(1) as thread:
        large = thread.submit(holding.post, "/runs", json=request)
        while not large.done():
            expect(holding.start(module="ping", hosts="localhost").post("cancel"), 202)
            answered += 1

    assert "Secret-of" not in large.result().raise_for_status().text
    assert answered >= 5


@pytest.mark.parametrize(
    ("tags", "cause"),
    [(["t"] * 900_000, "at most 10000 items"), (["t" * 20] * 10_000, "130000 bytes at most")],
)
def test_more_tags_than_ansible_could_be_given_are_refused(holding, tags, cause):
    assert cause in holding.refusal(tags=tags, **PING)["tags"]


def test_json_with_too_many_values_is_refused_before_its_fields_are_read(holding):
    answer = holding.post("/runs", json=PING | {"tags": ["t"] * 1_000_000})

    assert "over 1000000 values (PLAYDECK_MAX_YAML_NODES)" in expect(answer, 400)["detail"]


def test_limits_are_named_for_what_they_are(holding):
    parts = [("limit", (None, "web"))] * 20_001

    holding.start(tags=",".join(f"tag{number}" for number in range(300)), **PING)
    too_long = holding.refusal(credential={"password": "x" * 1025}, **PING)

    assert "at most 1024 characters" in too_long["credential.password"]
    assert "20000 fields" in expect(holding.post("/runs", files=parts), 413)["detail"]


def test_as_many_tags_as_are_allowed_reach_ansible(server):
    tags = [f"tag-{number:08}" for number in range(10_000)]
    task = {"debug": None, "tags": tags[-1]}

    run = server.run(hosts="localhost", tasks=[task], tags=tags)

    assert run["recap"]["localhost"]["ok"] == 1


def test_every_list_in_a_request_has_a_limit(holding):
    document = holding.get(f"{holding.url}/openapi.json").json()
    seen, lists = set(), []

    def visit(part):
        if isinstance(part, dict):
            if (name := part.get("$ref", "").rpartition("/")[2]) and name not in seen:
                seen.add(name)
                visit(document["components"]["schemas"][name])
            if part.get("type") == "array":
                lists.append(part)
        for each in part.values() if isinstance(part, dict) else part:
            if isinstance(each, dict | list):
                visit(each)

    visit(
        [each.get("requestBody") for path in document["paths"].values() for each in path.values()]
    )

    assert len(lists) > 15
    assert [each for each in lists if "maxItems" not in each] == []


@pytest.mark.parametrize("moment", ["require_replace", "with_stored_secrets"])
def test_a_put_creates_what_is_deleted_while_it_is_checked(tmp_path, monkeypatch, moment):
    own, original = InProcess(tmp_path), getattr(store.NamedThingStore, moment)
    own.save("/credentials/raced", username="old")

    def after_a_delete(*arguments):
        with closing(sqlite3.connect(tmp_path / "playdeck.db")) as other, other:
            other.execute("DELETE FROM credentials")
        return original(*arguments)

    monkeypatch.setattr(store.NamedThingStore, moment, after_a_delete)

    expect(own.put("/credentials/raced", json={"username": "new"}), 201)
    own.stop()


def test_a_put_and_a_delete_happen_one_after_the_other(holding):
    path = "/credentials/raced"
    for _ in range(ROUNDS):
        holding.save(path, username="old")

        outcome = statuses(
            partial(holding.put, path, json={"username": "new"}), partial(holding.delete, path)
        )

        assert (*outcome, holding.get(path).status_code) in [(200, 204, 404), (201, 204, 200)]


def test_of_many_puts_of_a_new_thing_one_creates_it(holding):
    put = partial(holding.put, "/credentials/crowded", json={"username": "new"})

    assert sorted(statuses(*[put] * 10)) == [200] * 9 + [201]


def between_check_and_write(monkeypatch, module, other_request):
    lock = module.lock_for_writing

    def let_it_in_once():
        monkeypatch.setattr(module, "lock_for_writing", lock)
        at_once(other_request)[0].raise_for_status()
        lock()

    monkeypatch.setattr(module, "lock_for_writing", let_it_in_once)


@pytest.fixture
def app(tmp_path):
    app = InProcess(tmp_path)
    yield app
    app.stop()


@pytest.fixture
def submit(app):
    app.save("/users/editor", role="editor", password=PASSWORD)
    visitor = Visitor(SimpleNamespace(url="http://localhost"))
    visitor._transport = app._transport
    visitor.sign_in("editor")
    return visitor.submit


def test_pausing_a_schedule_undoes_neither_an_edit_nor_a_deletion(app, submit, monkeypatch):
    app.save("/templates/ping", run=PING)
    app.save(path := "/schedules/raced", template="ping", cron="@yearly")
    edit = partial(app.put, path, json={"template": "ping", "cron": "@monthly"})

    between_check_and_write(monkeypatch, store, edit)
    submit("/schedules/raced/switch")
    paused = app.get(path).json()
    between_check_and_write(monkeypatch, store, partial(app.delete, path))
    submit("/schedules/raced/switch", enabled="true")

    assert (paused["cron"], paused["enabled"]) == ("@monthly", False)
    expect(app.get(path), 404)


def test_a_form_neither_takes_a_name_nor_brings_back_a_deleted_thing(app, submit, monkeypatch):
    path, typed = "/inventories/raced", {"source": "text", "inventory_text": "mine"}

    between_check_and_write(
        monkeypatch, store, partial(app.put, path, json={"inventory_text": "theirs"})
    )
    refusal = submit("/inventories/new", name="raced", **typed)
    kept = app.get(path).json()
    between_check_and_write(monkeypatch, store, partial(app.delete, path))
    submit("/inventories/raced/edit", **typed)

    assert "Another inventory has this name" in refusal.text
    assert kept["inventory_text"] == "theirs"
    expect(app.get(path), 404)


def ended_run(app):
    run = app.start(**PING)
    with app.inside() as session:
        session.execute(sa.text("UPDATE runs SET status = 'canceled'"))
    return run


def test_a_run_that_is_deleted_while_it_becomes_a_template_is_a_conflict(app, monkeypatch):
    run = ended_run(app)

    def delete_first(row):
        at_once(partial(app.delete, run.path))[0].raise_for_status()
        return enqueue.stored_request(row)

    monkeypatch.setattr(from_run, "stored_request", delete_first)

    problem = expect(app.post(f"{run.path}/save-as-template", json={"name": "late"}), 409)

    assert "just deleted" in problem["detail"]


def test_a_run_is_deleted_once(app, monkeypatch):
    run = ended_run(app)
    between_check_and_write(monkeypatch, delete, partial(app.delete, run.path))

    expect(app.delete(run.path), 404)


def test_a_large_template_is_opened_once_for_launches_and_unsigned_webhooks(app, monkeypatch):
    hosts = [{"hostname": f"web{n}", "rack": "r1"} for n in range(1000)]
    app.save("/templates/large", run=PING | {"inventory": hosts}, webhook={"secret": "signing"})
    opened, unseal = [], encryption.unseal
    monkeypatch.setattr(encryption, "unseal", lambda token: opened.append(1) or unseal(token))

    for _ in range(3):
        expect(app.post("/templates/large/webhook", json={}), 401)
        app.start(template="large")

    assert len(opened) == 1
    app.save("/templates/large", run=PING | {"inventory": hosts[1:]})
    assert len(app.start(template="large")["request"]["inventory"]) == 999


def test_a_thing_is_deleted_or_used_but_never_both(holding, tmp_path):
    # Large enough to be checked in a thread, which lets the deletion in between.
    run = PING | {"inventory_text": ini_inventory(1000)}
    for number in range(ROUNDS):
        name = f"needed-{number}"
        holding.save(f"/projects/{name}", path=str(tmp_path))
        holding.save(f"/credentials/{name}", username="deploy")

        launched = statuses(
            partial(holding.post, "/runs", json=run | {"project": name}),
            partial(holding.delete, f"/projects/{name}"),
        )
        saved = statuses(
            partial(holding.put, f"/templates/{name}", json={"run": run | {"credential": name}}),
            partial(holding.delete, f"/credentials/{name}"),
        )

        assert launched in [(202, 409), (409, 204), (422, 204)]
        assert saved in [(201, 409), (409, 204), (422, 204)]


def test_what_is_deleted_between_the_check_and_the_write_is_named(app, monkeypatch):
    app.save("/credentials/deploy", username="deploy")
    between_check_and_write(monkeypatch, enqueue, partial(app.delete, "/credentials/deploy"))

    problem = expect(app.post("/runs", json=PING | {"credential": "deploy"}), 409)

    assert "the credential deploy" in problem["detail"] and app.all_of("/runs") == []


@pytest.mark.slow
def test_right_passwords_that_come_together_all_sign_in(holding):
    password = "a long enough password"
    holding.save("/users/crowd", password=password)

    assert statuses(*[partial(sign_in, holding.url, "crowd", password)] * 20) == (303,) * 20
