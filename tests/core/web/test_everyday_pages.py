"""What the pages do with a reload, an ended session, or a run that has no name."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.client import expect
from tests.support.in_process import InProcess
from tests.support.users import PASSWORD
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run

PING = {"module": "ping", "hosts": "localhost"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    client = InProcess(tmp_path_factory.mktemp("pages") / "instance")
    yield client
    client.stop()


@pytest.fixture(scope="module")
def editor(api):
    api.save("/users/editor", role="editor", password=PASSWORD)
    client = api.app.test_client()
    assert submit(client, "/login", username="editor", password=PASSWORD).status_code == 303
    return client


def submit(client, path, headers=None, **fields):
    token = re.search(r'name="csrf_token" value="([^"]+)"', client.get("/login").text)[1]
    return client.post(path, data=fields | {"csrf_token": token}, headers=headers)


def queue(api, **request):
    return api.post("/runs", json=request).raise_for_status().json()


def secret_variables(page):
    return html.unescape(re.search(r'<textarea[^>]*"secret_vars"[^>]*>([^<]*)', page.text)[1])


def test_edit_and_run_waits_for_the_secret_variables(api, editor):
    past = queue(api, **PING, secret_vars={"token": "hush-hush"})
    masked = secret_variables(editor.get(f"/runs/new?from={past['id']}"))
    assert masked == "token: '********'\n"
    form = PING | {"what": "module", "wanted_secrets": masked}

    refused = submit(editor, "/runs/new", **form, secret_vars=masked)

    assert refused.status_code == 422
    assert re.search(r'id="secret_vars-errors"[^>]*><p>Type the value of token', refused.text)
    assert secret_variables(refused) == masked
    for typed in ("token: again", ""):
        assert submit(editor, "/runs/new", **form, secret_vars=typed).status_code == 303


@pytest.mark.parametrize(
    ("plays", "name"),
    [
        ("- {name: Site, hosts: all, tasks: [{name: Say}]}", "Site"),
        ("- {hosts: all, tasks: [{name: Say}]}", "Say on all"),
        ([{"hosts": ["a", "b"], "tasks": [{"name": "Say"}]}], "Say on a,b"),
        ("- {hosts: all, tasks: [{name: Say hush-hush}]}", "Say ******** on all"),
        ("- {hosts: all, tasks: [{name: Step 1}]}", "Step 1 on all"),
        ("- {name: null, hosts: [a, {b: c}], tasks: [ping]}", "playbook on a"),
        ("- {name: !vault x, hosts: {a: b}, tasks: 7, [a]: b}", "playbook"),
        ([{"name": 7, "hosts": None, "tasks": {"name": "x"}}], "playbook"),
        ("- import_playbook: other.yml", "playbook"),
        ("$ANSIBLE_VAULT;1.1;AES256\n6162\n", "playbook"),
    ],
)
def test_pasted_plays_are_named_by_what_they_do(api, plays, name):
    assert queue(api, plays=plays, secret_vars={"word": "hush-hush", "n": 1})["name"] == name


def test_a_rerun_has_the_same_name_and_the_same_request(api):
    upload = {"playbook": ("site.yml", "- hosts: all")}
    first = api.post("/runs", files=upload).raise_for_status().json()

    again = api.post(f"/runs/{first['id']}/rerun", json={}).raise_for_status().json()

    assert (again["name"], again["request"]) == ("site.yml", first["request"])


def test_reloading_a_new_token_makes_no_second_one(api, editor):
    assert submit(editor, "/account/tokens/new", name="ci").status_code == 200

    again = submit(editor, "/account/tokens/new", name="ci")

    assert (again.status_code, "has this name already" in again.text) == (422, True)
    assert len(api.all_of("/users/editor/tokens")) == 1
    expect(api.post("/users/editor/tokens", json={"name": "ci"}), 201)


@pytest.mark.parametrize(
    ("headers", "wanted"),
    [
        ({"Referer": "http://localhost/runs/new?from=1"}, ["/runs/new?from=1"]),
        ({"HX-Request": "true", "HX-Current-URL": "http://localhost/runs/1"}, ["/runs/1"]),
        ({"Referer": "http://elsewhere.example/runs"}, None),
        ({"Referer": "http://["}, None),
        ({}, None),
    ],
)
def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(api, headers, wanted):
    response = submit(api.app.test_client(), "/runs/new", headers)

    login = urlsplit(response.headers.get("HX-Redirect") or response.location)
    assert (login.path, parse_qs(login.query).get("next")) == ("/login", wanted)


def test_a_run_names_the_queue_that_it_waits_for(api, editor):
    run_id = queue(api, **PING)["id"]
    with api.inside() as session:
        run = session.get(Run, run_id)
        run.queue, run.status, run.reason = "<dmz>", Status.WAITING, Reason.NO_NODE

    page = editor.get(f"/runs/{run_id}").text

    assert "<span>queue &lt;dmz&gt;</span>" in page
    assert "serves the queue &lt;dmz&gt;." in page


@pytest.mark.parametrize(
    ("cron", "said"), [("61 * * * *", "bad minute"), ("@daily", "The next times are")]
)
def test_a_cron_expression_is_explained_as_it_is_typed(editor, cron, said):
    typed = {"cron": cron, "timezone": "UTC"}

    assert said in editor.get("/schedules/times", query_string=typed).text
