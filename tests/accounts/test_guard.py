import uuid

import pytest

from tests.support.client import Run, expect
from tests.support.users import PASSWORD, new_token, new_user
from tests.support.visitor import Visitor

PING = {"module": "ping", "hosts": "localhost"}

TAKE_AWAY = {
    "revoked": lambda server, user: server.delete(f"/users/{user.name}/tokens/{user.token_id}"),
    "disabled": lambda server, user: server.save(f"/users/{user.name}", disabled=True),
    "demoted": lambda server, user: server.save(f"/users/{user.name}", role="viewer"),
    "deleted": lambda server, user: server.delete(f"/users/{user.name}"),
}


@pytest.fixture(scope="module")
def queued(office):
    return office.start(**PING)


def new_template(office):
    return office.save(f"/templates/{uuid.uuid4().hex}", run=PING)["name"]


@pytest.mark.parametrize("how", TAKE_AWAY)
@pytest.mark.parametrize("what", ["stream", "log?follow=true"])
def test_an_open_stream_ends_when_access_is_taken_away(office, queued, how, what):
    user = new_user(office, "editor")

    with user.stream("GET", f"{queued.path}/{what}") as response:
        assert response.status_code == 200
        TAKE_AWAY[how](office, user)
        response.read()

    assert queued.refresh()["status"] == "queued"


def test_a_pages_stream_ends_at_sign_out_and_other_peoples_go_on(office):
    run, visitor = office.start(**PING), Visitor(office)
    visitor.sign_in(new_user(office, "viewer", password=PASSWORD).name)

    with (
        office.stream("GET", f"{run.path}/stream") as other,
        visitor.stream("GET", f"{run.path}/feed?live=true") as response,
    ):
        assert response.status_code == 200
        visitor.submit("/logout")
        response.read()
        expect(run.post("cancel"), 202)
        assert b"event: end" in other.read()


def test_a_template_token_reaches_only_its_templates_runs(office, queued):
    mine, other = new_template(office), new_template(office)
    token = new_token(office, "admin", templates=[mine])
    others = office.start(template=other)

    run = token.start(template=mine)

    assert [each["id"] for each in token.all_of("/runs")] == [run["id"]]
    assert token.all_of("/runs", q=others["name"], template=other) == []
    expect(token.post("/runs", json={"template": other}), 403)
    expect(token.post("/runs", json=PING), 403)
    expect(token.get(f"{run.path}/compare/{others['id']}"), 403)
    for hidden in (others, queued):
        for part in ("", "/stream", "/events", "/log", "/results", "/export.json", "/async-jobs"):
            expect(token.get(hidden.path + part), 403)
        expect(token.post(f"{hidden.path}/cancel"), 403)
    expect(run.post("cancel"), 202)


def test_history_outlives_its_user_and_a_namesake_does_not_inherit_it(office):
    request = {"json": {"template": new_template(office)}, "headers": {"Idempotency-Key": "one"}}
    first = new_user(office, "operator")
    old = Run(office, expect(first.post("/runs", **request), 202))
    expect(office.delete(f"/users/{first.name}"), 204)

    namesake = new_user(office, "operator", name=first.name)

    assert old.refresh()["user"] == first.name
    limited = new_token(office, namesake.name, templates=[request["json"]["template"]])
    expect(limited.post(f"{old.path}/cancel"), 403)
    new = expect(namesake.post("/runs", **request), 202)
    assert new["id"] != old["id"]
    expect(namesake.post(f"/runs/{new['id']}/cancel"), 202)
