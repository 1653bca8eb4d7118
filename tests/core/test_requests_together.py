"""Requests that come together, or are large, neither block nor undo each other."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support.client import expect
from tests.support.heavy import PING, at_once, ini_inventory, sign_in, yaml_inventory
from tests.support.in_process import InProcess
from tests.support.light_server import LightServer
from webapp.core.reading import documents
from webapp.runs import enqueue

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
    holding.save("/inventories/large", inventory_text=yaml_inventory(5000))
    launch = partial(holding.post, "/runs", json=PING | {"inventory": "large"})

    assert statuses(*[launch] * 20) == (202,) * 20


def test_a_saved_inventory_is_not_parsed_again_for_a_launch(tmp_path, monkeypatch):
    app, text = InProcess(tmp_path), yaml_inventory(600)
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
    app.stop()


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
    [(["t"] * 1_000_000, "at most 10000 items"), (["t" * 20] * 10_000, "130000 bytes at most")],
)
def test_more_tags_than_ansible_could_be_given_are_refused(holding, tags, cause):
    assert cause in holding.refusal(tags=tags, **PING)["tags"]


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


def test_what_is_deleted_between_the_check_and_the_write_is_named(tmp_path, monkeypatch):
    app = InProcess(tmp_path)
    app.save("/credentials/deploy", username="deploy")
    lock = enqueue.lock_for_writing

    def delete_first():
        at_once(partial(app.delete, "/credentials/deploy"))
        lock()

    monkeypatch.setattr(enqueue, "lock_for_writing", delete_first)

    problem = expect(app.post("/runs", json=PING | {"credential": "deploy"}), 409)

    assert "credentials/deploy" in problem["detail"] and app.all_of("/runs") == []
    app.stop()


def test_right_passwords_that_come_together_all_sign_in(holding):
    password = "a long enough password"
    holding.save("/users/crowd", password=password)

    assert statuses(*[partial(sign_in, holding.url, "crowd", password)] * 20) == (303,) * 20
