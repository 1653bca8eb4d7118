import pytest

from webapp.rundir.job import Job
from webapp.worker.translate import translate


def result(body, status="ok", action="command", **more):
    data = {"host": "a", "status": status, "action": action, "text": "ok: [a]\n", "result": body}
    return {"event": "result", "event_data": data | more}


@pytest.mark.parametrize(
    ("runner_event", "expected"),
    [
        ({"event": "text", "event_data": {"text": "hi"}}, {"type": "output", "text": "hi"}),
        ({"event": "task", "event_data": {"task": "t"}}, {"type": "task", "task": "t"}),
        ({"event": "secrets", "event_data": {"secrets": ["x"]}}, None),
    ],
)
def test_types(runner_event, expected):
    assert translate(runner_event) == expected


@pytest.mark.parametrize(
    ("runner_event", "text"),
    [
        (result({"rc": 0, "stdout": "out", "stderr": "err\n"}), "ok: [a]\nout\nerr\n"),
        (result({"ping": "pong", "invocation": {}}), 'ok: [a] => {\n    "ping": "pong"\n}\n'),
        (result({"rc": 1, "stdout": "out"}, status="failed"), "ok: [a]\n"),
        (result({"msg": "m"}, text="ok: [a] => {}\n"), "ok: [a] => {}\n"),
        (result({"ansible_facts": {}}, action="gather_facts"), "ok: [a]\n"),
    ],
)
def test_an_adhoc_log_shows_what_a_module_returned_once(runner_event, text):
    assert translate(runner_event, Job(playbook="site.yml", show_output=True))["text"] == text


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"finished": False}, "running"),
        ({"finished": True, "rc": 0}, "finished"),
        ({"finished": True, "rc": 2}, "failed"),
        ({"finished": True, "msg": "could not find job"}, "lost"),
    ],
)
def test_a_status_check_says_how_a_job_stands(body, status):
    checked = result(body | {"ansible_job_id": "j1"}, action="ansible.builtin.async_status")

    assert translate(checked)["async_jobs"] == [{"jid": "j1", "status": status, "item": None}]
