"""The template here needs approval, so that a delivery makes a run but costs no Ansible."""

import base64
import hmac
import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from tests.support.buttons import (
    HOOK_SECRET,
    as_github,
    deliver,
    new_template,
    push_payload,
    signature,
    unique,
)
from tests.support.client import Run, expect
from tests.support.git import Repository

ELSEWHERE = "https://example.com/team/app.git"


@pytest.fixture
def hooked(server):
    """Makes templates with a webhook, and cancels their runs afterwards."""
    names = []

    def make(hook=(), **fields):
        webhook = {"secret": HOOK_SECRET, **dict(hook)}
        names.append(new_template(server, webhook=webhook, approval=True, **fields))
        return names[-1]

    yield make
    for name in names:
        for run in server.all_of("/runs", template=name):
            Run(server, run).post("cancel")


def a_push(**fields):
    return push_payload(ELSEWHERE, secrets.token_hex(20), **fields)


def as_gitea(body, secret=HOOK_SECRET):
    return {"X-Gitea-Event": "push", "X-Gitea-Signature": signature(body, secret)}


def as_gitlab(_body, secret=HOOK_SECRET):
    return {"X-Gitlab-Event": "Push Hook", "X-Gitlab-Token": secret, "Idempotency-Key": "one"}


@pytest.mark.parametrize("sender", [as_github, as_gitea, as_gitlab])
def test_each_sender_is_checked_and_its_redelivery_ignored(server, hooked, sender):
    name, body = hooked(), a_push()

    expect(deliver(server, name, body, sender(body, "wrong")), 401)
    first = expect(deliver(server, name, body, sender(body)), 202)
    again = expect(deliver(server, name, body, sender(body)), 200)

    (run,) = server.all_of("/runs", template=name)
    assert (run["trigger"], run["user"], run["reason"]) == ("webhook", "(webhook)", "approval")
    assert first["run_id"] == again["run_id"] == run["id"]
    assert server.all_of(f"/templates/{name}/webhook/deliveries") == [again, first]


def test_a_stranger_learns_nothing(server, hooked):
    name, body = hooked(), a_push()

    answers = [
        deliver(server, name, body, {}),
        deliver(server, name, body, {"X-Gitlab-Token": "é".encode()}),
        deliver(server, name, body + b" ", as_github(body)),
        deliver(server, "missing", body),
        deliver(server, new_template(server), body),
        server.post(f"/templates/{name}/webhook", content=body),
    ]

    assert len({json.dumps(expect(each, 401)) for each in answers}) == 1
    assert server.all_of(f"/templates/{name}/webhook/deliveries") == []


def test_deliveries_at_the_same_moment_make_one_run(server, hooked):
    name, body = hooked(), a_push()

    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda _: deliver(server, name, body).status_code, range(4))

    assert sorted(statuses) == [200, 200, 200, 202]
    assert len(server.all_of("/runs", template=name)) == 1


def test_only_a_push_that_passes_the_filter_starts_a_run(server, hooked):
    name = hooked({"branches": ["release/*"]})
    ping, deletion = b"{}", push_payload(ELSEWHERE, "0" * 40, "refs/heads/release/1")
    form = urlencode({"payload": a_push(ref="refs/heads/release/1")}).encode()

    assert (
        "ping" in expect(deliver(server, name, ping, as_github(ping, event="ping")), 200)["message"]
    )
    assert "deleted" in expect(deliver(server, name, deletion), 200)["message"]
    assert "`branches`" in expect(deliver(server, name, a_push()), 200)["message"]
    labelled = as_github(form) | {"Content-Type": "application/x-www-form-urlencoded"}
    expect(deliver(server, name, form, labelled), 202)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"\xff", 400),
        (b"[]", 400),
        (b'{"ref": ["refs/heads/main"]}', 422),
        (push_payload(ELSEWHERE, "--upload-pack=x"), 422),
        (push_payload(ELSEWHERE, "main"), 422),
    ],
)
def test_a_payload_that_is_no_push_is_refused_and_listed(server, hooked, body, status):
    name = hooked()

    detail = expect(deliver(server, name, body), status)["detail"]

    (listed,) = server.all_of(f"/templates/{name}/webhook/deliveries")
    assert (listed["outcome"], listed["message"]) == ("refused", detail)


def test_a_push_sets_only_what_the_survey_asks_of_it_and_as_data(server):
    say = {"hosts": "localhost", "module": "debug", "args": {"msg": "{{ webhook_ref }}"}}
    hook = {"secret": HOOK_SECRET, "branches": ["*"]}
    name = new_template(server, say, webhook=hook, survey=[{"name": "webhook_ref"}])
    body = a_push(ref="refs/heads/{{6+7}}", extra_vars={"ansible_host": "a"}, limit="other")

    run = Run(server, {"id": expect(deliver(server, name, body), 202)["run_id"]}).wait()

    assert run.returned("msg") == ["refs/heads/{{6+7}}"]
    assert run["request"] == say | {
        "name": name,
        "extra_vars": {"webhook_ref": "refs/heads/{{6+7}}"},
    }


def test_only_a_push_to_the_own_repository_chooses_the_commit(server, hooked, tmp_path):
    repository = Repository(tmp_path / "ops", {"site.yml": "- hosts: localhost"})
    pushed, newest = repository.commit, repository.push({})
    project = server.save(f"/projects/{unique('ops')}", git_url=repository.url)["name"]
    name = hooked(run={"project": project, "playbook": "site.yml"})

    for url, commit in ((repository.url, pushed), (ELSEWHERE, newest)):
        run_id = expect(deliver(server, name, push_payload(url, pushed)), 202)["run_id"]
        assert Run(server, {"id": run_id}).refresh()["commit"] == commit


def test_gitlabs_signing_token_covers_the_id_the_time_and_the_body(server, hooked):
    key, body = secrets.token_bytes(32), a_push()
    name = hooked({"secret": f"whsec_{base64.b64encode(key).decode()}"})
    signed = base64.b64encode(hmac.digest(key, b"one.1700000000." + body, "sha256")).decode()
    headers = {"X-Gitlab-Event": "Push Hook", "webhook-id": "one"}
    headers |= {"webhook-timestamp": "1700000000", "webhook-signature": f"v1,b2xk v1,{signed}"}

    for changed in ({"webhook-id": "two"}, {"webhook-timestamp": "1"}, {"webhook-signature": ""}):
        expect(deliver(server, name, body, headers | changed), 401)
    expect(deliver(server, name, a_push(), headers), 401)
    expect(deliver(server, name, body, headers), 202)
    assert "redelivery" in expect(deliver(server, name, body, headers), 200)["message"]


@pytest.mark.parametrize("sender", ["Gitea", "Forgejo"])
def test_gitea_signs_the_json_inside_its_form(server, hooked, sender):
    name, body = hooked(), a_push(note="a + b & ü")
    headers = {f"X-{sender}-Event": "push", f"X-{sender}-Signature": signature(body, HOOK_SECRET)}
    form, other = (urlencode({"payload": each}).encode() for each in (body, a_push()))

    expect(deliver(server, name, other + b"&" + form, headers), 401)
    expect(deliver(server, name, form, headers), 202)
    assert "redelivery" in expect(deliver(server, name, body, headers), 200)["message"]


def from_bitbucket_cloud(url, commits):
    def change(branch, commit):
        state = {"type": "branch", "name": branch, "target": {"hash": commit or "1" * 40}}
        return {"old": state, "new": state if commit else None}

    changes = [change(*each) for each in commits.items()]
    return "repo:push", {
        "push": {"changes": changes},
        "repository": {"links": {"html": {"href": url}}},
    }


def from_bitbucket_data_center(url, commits):
    changes = [{"refId": f"refs/heads/{k}", "toHash": v or "0" * 40} for k, v in commits.items()]
    links = {"clone": [{"href": "ssh://git@example.com:7999/a/b.git"}, {"href": url}]}
    return "repo:refs_changed", {"changes": changes, "repository": {"links": links}}


@pytest.mark.parametrize("sender", [from_bitbucket_cloud, from_bitbucket_data_center])
def test_bitbucket_reports_several_branches_at_once(server, hooked, sender, tmp_path):
    repository = Repository(tmp_path / "site", {"site.yml": "- hosts: localhost\n"})
    pushed, _ = repository.commit, repository.push({})
    project = server.save(f"/projects/{unique('bucket')}", git_url=repository.url)["name"]
    name = hooked(run={"project": project, "playbook": "site.yml"})

    def send(commits, secret=HOOK_SECRET, **more):
        event, payload = sender(repository.url, commits)
        body = json.dumps(payload).encode()
        headers = {"X-Event-Key": event, "X-Hub-Signature": f"sha256={signature(body, secret)}"}
        return deliver(server, name, body, headers | more)

    expect(send({"main": pushed}, secret="wrong"), 401)
    assert "deleted" in expect(send({"main": None}), 200)["message"]
    assert "not a push" in expect(send({}, **{"X-Event-Key": "diagnostics:ping"}), 200)["message"]
    started = expect(send({"old": None, "other": "2" * 40, "main": pushed}), 202)
    assert Run(server, {"id": started["run_id"]}).refresh()["commit"] == pushed


def test_a_delivery_may_have_25_megabytes(server, hooked):
    name = hooked()

    expect(deliver(server, name, a_push(commits=["x" * 1000] * 25_000)), 202)
    refused = expect(deliver(server, name, a_push(commits="x" * (25 << 20))), 413)
    assert str(25 << 20) in refused["detail"]
