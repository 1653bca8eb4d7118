"""The pages of runs with no browser: who sees what, plain forms, and bad input."""

import json
import re
from contextlib import contextmanager

import httpx
import pytest

from tests.support.users import PASSWORD, new_user
from webapp.common.causes import cause_in_full
from webapp.runs.pages.result import comparable_output, describe


@contextmanager
def signed_in(server, role):
    user = new_user(server, role, password=PASSWORD)
    user.close()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=90) as client:
        login = {"username": user.name, "password": PASSWORD}
        assert post(client, "/login", token_from="/login", **login).status_code == 303
        yield client


def post(client, path, token_from="/", **fields):
    token = re.search(r'name="csrf_token" value="([^"]+)"', client.get(token_from).text)[1]
    return client.post(path, data=fields | {"csrf_token": token})


@pytest.fixture(scope="module")
def editor(server):
    with signed_in(server, "editor") as client:
        yield client


@pytest.fixture(scope="module")
def run(server):
    return server.run(module="fail", hosts="localhost")


def test_a_viewer_is_offered_and_allowed_only_reading(server, editor, run):
    controls = ("Run again", "Run on failed hosts", "New run", "Credentials", "/delete")
    assert all(each in editor.get(run.path).text for each in controls)

    with signed_in(server, "viewer") as viewer:
        page = viewer.get(run.path).raise_for_status().text
        assert [each for each in controls if each in page] == []
        for path in ("rerun", "cancel", "answer", "delete"):
            assert post(viewer, f"{run.path}/{path}").status_code == 403
        for path in ("/runs/new", "/runs/new/hosts", "/inventories/new", "/credentials/new"):
            assert post(viewer, path).status_code == 403


def test_text_of_several_lines_in_a_request_is_shown_as_it_was_written(server, editor):
    run = server.start(module="debug", hosts="localhost", extra_vars={"ini": "a = 1\nb = 2\n"})

    assert "ini: |\n  a = 1\n  b = 2" in editor.get(run.path).text


def test_a_form_without_its_csrf_token_is_refused(editor, run):
    assert editor.post(f"{run.path}/rerun").status_code == 403


def test_a_refused_plain_form_keeps_what_was_typed_but_no_secret(editor):
    fields = {"what": "module", "module": "ping", "args": '"><b>', "secret_vars": "a: hush-hush"}

    response = post(editor, "/runs/new", **fields)

    assert response.status_code == 422
    assert re.search(r'id="hosts-errors"[^>]*><p>Say which hosts', response.text)
    assert "&#34;&gt;&lt;b&gt;</textarea>" in response.text
    assert "hush-hush" not in response.text


@pytest.mark.parametrize(
    "text", ["just words", "a: !!binary aGk=", "a: !vault x", "a: .nan", "a: &a [*a]", "? [a]\n: b"]
)
def test_variables_that_are_not_plain_values_are_refused_at_their_field(editor, text):
    response = post(editor, "/runs/new", what="module", module="ping", hosts="x", extra_vars=text)

    assert response.status_code == 422
    assert re.search(r'id="extra_vars-errors"[^>]*><p>', response.text)


def test_an_action_that_comes_too_late_says_so_on_the_run(editor, run):
    response = post(editor, f"{run.path}/cancel")

    assert response.headers["Location"] == run.path
    assert "has ended already" in editor.get(run.path).text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/runs?status=sleepy", 422),
        ("/runs?since=soon", 422),
        ("/runs?colour=red", 422),
        ("/runs/new?from=99999999999999999999999", 404),
        ("/runs/0", 404),
        ("{run}/results/1", 404),
        ("{run}/results/0", 404),
        ("{run}/results/999", 404),
        ("{run}/feed?after=-1", 422),
        ("/inventories/no-such/hosts", 404),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(editor, run, path, status):
    response = editor.get(path.format(run=run.path))

    assert (response.status_code, "<h1>" in response.text) == (status, True)


def test_the_feed_has_each_event_once_and_no_bodies(editor, run):
    lines = editor.get(f"{run.path}/feed?after=1").text.splitlines()
    events = [event for line in lines for event in json.loads(line)]

    assert [(e["seq"], e["text"]) for e in events] == [
        (e["seq"], e["text"]) for e in run.events()[1:]
    ]
    assert not any("result" in event for event in events)


@pytest.mark.parametrize("value", [None, 7, "text", ["a", 1], [{"failed": 1}], {"a": {"b": 1}}])
def test_a_result_can_be_shown_whatever_a_module_put_in_it(value):
    keys = ("msg", "stdout", "stderr", "rc", "results", "diff", "warnings", "ansible_facts")
    result = dict.fromkeys(keys, value) | {"changed": True}

    assert json.loads(describe(result).raw) == result
    assert isinstance(comparable_output(result) + cause_in_full(result), str)
