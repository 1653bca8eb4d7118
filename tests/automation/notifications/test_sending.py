import base64
import signal
from datetime import timedelta

import pytest

from tests.support.buttons import DO_NOTHING, new_template, signature
from tests.support.client import expect
from tests.support.in_process import InProcess
from tests.support.machine import free_port
from tests.support.receiver import Receiver
from tests.support.users import new_user
from tests.support.waiting import wait_for
from webapp.automation.notifications.sending import notifications_with_work, send_due
from webapp.core.storage.database import now


def test_the_chosen_outcomes_of_the_chosen_templates_are_sent_signed(server, receiver, notify):
    tasks = [{"pause": {"prompt": "Go on?"}}, {"fail": {"msg": "{{ word }}"}}]
    saved = {"hosts": "localhost", "tasks": tasks, "secret_vars": {"word": "a-secret"}}
    name = new_template(server, saved, ask=["name"])
    notify(f"{receiver.url}/hook", secret="key", on=["waiting", "failed"], templates=[name])
    others = [notify(receiver.url, on=["successful"], templates=[name]), notify(receiver.url)]

    run = server.start(template=name, name="<!channel>")
    assert receiver.wait_for(1).json["event"] == "run.waiting"
    expect(run.post("answer", id=run.refresh()["prompt"]["id"]), 202)
    sent = receiver.wait_for(2)

    assert sent.headers["X-Playdeck-Signature-256"] == f"sha256={signature(sent.body, 'key')}"
    assert sent.headers["X-Playdeck-Event"] == sent.json["event"] == "run.failed"
    about = sent.json["run"]
    assert (about["name"], about["failed_hosts"]) == ("<!channel>", ["localhost"])
    assert about["url"] == f"{server.url}/runs/{run['id']}"
    assert sent.json["text"].startswith(f"Run {run['id']} (&lt;!channel&gt;) failed")
    assert b"a-secret" not in sent.body
    assert [server.all_of(f"{path}/deliveries") for path in others] == [[], []]


@pytest.mark.slow
def test_a_receiver_that_hangs_delays_no_run_and_no_other_notification(server, receiver, notify):
    name = new_template(server, approval=True)
    new_user(server, "editor")
    with Receiver() as stuck:
        stuck.answering.clear()
        path = notify(stuck.url, on=["waiting"], templates=[name])
        notify(receiver.url, on=["canceled"], templates=[name])

        run = server.start(template=name)
        assert "waits for approval" in stuck.wait_for(1).json["text"]
        expect(run.post("reject"), 202)

        assert receiver.wait_for(1).json["run"]["reason"] == "rejected"
        assert server.all_of(f"{path}/deliveries")[0]["status"] == "pending"


@pytest.mark.slow
def test_a_message_outlives_a_killed_server(new_server, receiver):
    own = new_server(max_runs=0).up()
    own.save("/notifications/all", url=receiver.url, on=["canceled"])
    receiver.status = 503
    expect(own.start(**DO_NOTHING).post("cancel"), 202)
    first = receiver.wait_for(1)

    own.down(signal.SIGKILL)
    receiver.status = 204
    own.up()

    def status():
        return own.all_of("/notifications/all/deliveries")[0]["status"]

    wait_for(lambda: status() == "sent", "the message to be sent")
    assert receiver.received[-1].json["id"] == first.json["id"]


def test_the_pauses_grow_until_it_gives_up(tmp_path, receiver):
    app = InProcess(tmp_path)
    receiver.status = 500
    app.save("/notifications/all", url=receiver.url, on=["waiting"])
    app.save("/users/ben", role="editor")
    app.start(template=new_template(app, approval=True))
    moment, pauses = now(), []

    with app.inside():
        (key,) = notifications_with_work(moment)
    while (delivery := app.all_of("/notifications/all/deliveries")[0])["status"] == "pending":
        due = moment.fromisoformat(delivery["next_attempt_at"]) + timedelta(milliseconds=1)
        pauses.append(due - moment)
        moment = due
        with app.inside():
            assert notifications_with_work(due - timedelta(seconds=1)) == []
            send_due(key, lambda due=due: due)
    app.stop()

    assert pauses == sorted(set(pauses))
    assert sum(pauses, timedelta()) > timedelta(hours=20)
    assert (delivery["status"], delivery["error"]) == ("failed", "The receiver answered 500.")
    assert delivery["attempts"] == len(receiver.received) == 10


def test_the_url_is_a_secret_and_the_test_button_uses_it(server, receiver, notify):
    url = f"http://me:p%40ss@127.0.0.1:{receiver.server_port}/private-path"
    path = notify(url)
    read = expect(server.get(path), 200)
    expect(server.put(path, json=read), 200)

    assert expect(server.post(f"{path}/test"), 200)["status"] == "sent"

    (sent,) = receiver.received
    assert (read["url"], read["service"], read["on"][0]) == ("********", "webhook", "failed")
    assert (sent.path, sent.json["event"]) == ("/private-path", "test")
    assert sent.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert sent.headers["X-Playdeck-Signature-256"] == f"sha256={signature(sent.body, url)}"
    assert "private-path" not in str(server.sql("SELECT * FROM notifications"))


def test_a_failed_test_names_the_cause_but_not_the_url(server, receiver, notify):
    receiver.status = 302
    closed = notify(f"http://127.0.0.1:{free_port()}/private-path")

    refused = expect(server.post(f"{closed}/test"), 200)
    redirected = expect(server.post(f"{notify(receiver.url)}/test"), 200)

    assert "refused" in refused["error"]
    assert "private-path" not in refused["error"]
    assert (redirected["error"], len(receiver.received)) == ("The receiver answered 302.", 1)


def test_other_services_go_through_apprise(server, receiver, notify):
    pytest.importorskip("apprise")
    path = notify(f"json://127.0.0.1:{receiver.server_port}/private-path")

    assert expect(server.post(f"{path}/test"), 200)["status"] == "sent"
    assert receiver.received[0].json["title"] == "A test from playdeck"

    receiver.status = 500
    assert "500" in expect(server.post(f"{path}/test"), 200)["error"]
    assert "Apprise" in server.refusal(path, "PUT", url="nothing://a")["url"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"url": "127.0.0.1/hook"}, "url"),
        ({"url": "http://"}, "url"),
        ({"url": "http://127.0.0.1:port/"}, "url"),
        ({"url": "http://127.0.0.1/a b"}, "url"),
        ({"url": "********"}, "url"),
        ({"url": "json://127.0.0.1", "secret": "a"}, "secret"),
        ({"on": ["done"]}, "on.0"),
        ({"on": []}, "on"),
        ({"templates": ["missing"]}, "templates.0"),
    ],
)
def test_a_notification_that_cannot_work_is_refused(server, change, field):
    body = {"url": "http://127.0.0.1/"} | change

    assert list(server.refusal("/notifications/wrong", "PUT", **body)) == [field]


def test_output_can_be_left_out_and_chats_get_their_own_fields(server, receiver, notify):
    printed = "@everyone [look](https://example.com) **now**"
    name = new_template(server, {"hosts": "localhost", "module": "fail", "args": {"msg": printed}})
    notify(f"{receiver.url}/quiet", templates=[name], include_output=False)
    notify(f"{receiver.url}/api/webhooks/123/a-b_c?wait=true", templates=[name])
    notify(f"{receiver.url}/workflows/0a1b/triggers/manual/paths/invoke?sig=x", templates=[name])

    run = server.run(template=name)
    receiver.wait_for(3)

    discord, quiet, teams = sorted(receiver.received)
    lines = [each["inlines"][0]["text"] for each in teams.json["attachments"][0]["content"]["body"]]
    assert lines[0].endswith("failed") and any(printed in each for each in lines)
    assert b"everyone" not in quiet.body and "content" not in quiet.json
    assert quiet.json["run"]["message"] is None
    assert "Failed hosts: localhost" in quiet.json["text"]
    assert printed in discord.json["run"]["message"]
    assert discord.json["allowed_mentions"] == {"parse": []}
    assert r"\[look\](https://example.com) \*\*now\*\*" in discord.json["content"]
    assert discord.json["content"].endswith(f"\n{server.url}/runs/{run['id']}")
