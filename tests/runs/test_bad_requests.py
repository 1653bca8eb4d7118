import pytest

from tests.support.client import expect
from tests.support.light_server import LightServer
from tests.support.waiting import wait_for

PING = {"module": "ping", "hosts": "localhost"}
BOMB = "- a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"max_runs": 0, "max_queue": 2, "max_streams": 2, "max_body_bytes": 100_000}
    own = LightServer(tmp_path_factory.mktemp("refusals"), **limits)
    yield own.up()
    own.destroy()


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({}, "module", "Give one of"),
        (PING | {"tasks": [{"ping": None}]}, "tasks", "not module and tasks"),
        ({"module": "ping"}, "hosts", "which hosts"),
        ({"playbook": "hello.yml", "hosts": "a"}, "hosts", "`limit`"),
        (PING | {"extra_var": {}}, "extra_var", "Did you mean `extra_vars`?"),
        (PING | {"module": "shell ls"}, "module", "`args`"),
        (PING | {"limit": ""}, "limit", "at least one host"),
        (PING | {"limit": []}, "limit", "at least one host"),
        (PING | {"limit": " , "}, "limit", "at least one host"),
        (PING | {"limit": "a,@/etc/passwd"}, "limit", "cannot start with @"),
        (PING | {"hosts": "--help"}, "hosts", "cannot start with"),
        (PING | {"hosts": "{{ lookup('pipe', 'id') }}"}, "hosts", "template"),
        (PING | {"hosts": 5}, "hosts", "text or a list"),
        (PING | {"tags": ["a\0"]}, "tags.0", "Control characters"),
        (PING | {"check": "perhaps"}, "check", "true or false"),
        (PING | {"forks": 501}, "forks", "PLAYDECK_MAX_FORKS"),
        (PING | {"poll": 0}, "poll", "`async`"),
        (PING | {"extra_vars": []}, "extra_vars", "an object"),
        (PING | {"extra_vars": {"a": [{"__ansible_vault": "x"}]}}, "extra_vars", "reserved"),
        (PING | {"secret_vars": {"a": "********"}}, "secret_vars.a", "none is stored"),
        (PING | {"credential": {"pasword": "x"}}, "credential.pasword", "`password`"),
        (PING | {"credential": "absent"}, "credential", "no credential named absent"),
        (PING | {"inventory": "absent"}, "inventory", "no inventory named absent"),
        (PING | {"inventory": [{"ip": "192.0.2.1"}]}, "inventory.0.hostname", "required"),
        (
            PING | {"inventory": [{"hostname": "a", "port": "ssh"}]},
            "inventory.0.port",
            "whole number",
        ),
        (PING | {"inventory": {"web": {"host": ["a"]}}}, "inventory.web.host", "`hosts`"),
        (PING | {"inventory": ["a b"]}, "inventory.0", "no spaces"),
        (PING | {"inventory": ["w[1:99999999]"]}, "inventory", "PLAYDECK_MAX_HOSTS"),
        (PING | {"inventory_text": "w[0:999]x[0:999]"}, "inventory_text", "PLAYDECK_MAX_HOSTS"),
        (PING | {"inventory_text": "all:\n\thosts:\n"}, "inventory_text", "not tabs"),
        (PING | {"inventory_text": "w1\xa0ansible_port=2"}, "inventory_text", "U+00A0"),
        (PING | {"inventory_text": "```yaml\nweb:\n```"}, "inventory_text", "Line 2 looks like"),
        (PING | {"inventory_text": "# nothing\n"}, "inventory_text", "empty"),
        ({"playbook": "helo.yml"}, "playbook", "Did you mean `hello.yml`?"),
        ({"playbook": "../../secret.key"}, "playbook", "inside"),
        ({"playbook": "hello.yml", "serial": 1}, "serial", "only with"),
        ({"plays": "- hosts: [a\n"}, "plays", "line 2"),
        ({"plays": "hosts: all\n"}, "plays", "list of plays"),
        ({"plays": " "}, "plays", "empty"),
        ({"plays": "- " * 100}, "plays", "PLAYDECK_MAX_NESTING"),
        ({"plays": BOMB}, "plays", "PLAYDECK_MAX_YAML_NODES"),
        ({"plays": "- &a {b: *a}"}, "plays", "refers to itself"),
    ],
)
def test_a_wrong_value_names_its_field_and_cause_and_makes_no_run(server, body, field, cause):
    errors = server.refusal(**body)

    assert list(errors) == [field]
    assert cause in errors[field]
    assert server.all_of("/runs", status="queued") == []


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b'{"module": ', 400, "not valid JSON"),
        (b"[]", 400, "JSON object"),
        (b'{"name": "\\ud800"}', 400, "half of a character"),
        (b'{"timeout": NaN}', 400, "NaN"),
        (b"[" * 50_000, 400, "PLAYDECK_MAX_NESTING"),
        (b"module=ping&hosts=a&extra_vars={oops", 422, "extra_vars: This is not valid JSON"),
        (b"module=shell&hosts=a&args=a && b", 400, "--data-urlencode"),
        (b"- hosts: all\n  tasks:\n    - debug: msg=hi\n", 400, "-F playbook=@FILE"),
        (b"module=ping&hosts=a&extra_vars=a: 1", 422, "JSON object"),
        (b"module=ping&hosts=a&wait=3", 422, "?wait="),
        (b"module=ping&module=ping", 422, "more than once"),
        (b"module=ping&hosts=caf%E9", 422, "UTF-8"),
        (b"name=" + b"x" * 100_000, 413, "PLAYDECK_MAX_BODY_BYTES"),
    ],
    ids=range(13),
)
def test_an_unreadable_body_gets_a_problem(server, content, status, cause):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = server.post("/runs", content=content, headers=form)

    assert cause in expect(response, status)["detail"]
    assert response.headers["Content-Type"] == "application/problem+json"


@pytest.mark.parametrize(
    "query", ["follow=log&fail=true", "fail=true", "wait=soon", "wait=nan", "follow=yes", "wiat=1"]
)
def test_a_wrong_query_makes_no_run(server, query):
    expect(server.post(f"/runs?{query}", json=PING), 422)
    assert server.all_of("/runs", status="queued") == []


def test_a_full_queue_and_too_many_streams_are_refused(server):
    runs = [server.start(**PING), server.start(**PING)]
    refused = server.post("/runs", json=PING)
    assert "PLAYDECK_MAX_QUEUE" in expect(refused, 429)["detail"]
    assert "Retry-After" in refused.headers
    expect(server.delete(runs[0].path), 409)

    stream = f"{runs[0].path}/stream"
    with server.stream("GET", stream), server.stream("GET", f"{runs[0].path}/log?follow=true"):
        assert "PLAYDECK_MAX_STREAMS" in expect(server.get(stream), 503)["detail"]
    wait_for(lambda: server.get(runs[0].path, params={"wait": 0.01}).status_code == 202)
    wait_for(lambda: "playdeck_open_streams 0.0" in server.get(f"{server.url}/metrics").text)

    for run in runs:
        expect(run.post("cancel"), 202)
        assert [event["type"] for event in run.wait().stream()] == ["end"]
        expect(run.post("cancel"), 409)
