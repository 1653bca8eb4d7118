import json
import signal

import pytest

from tests.support.client import expect
from tests.support.machine import SAMPLES
from tests.support.password_host import write_sudo
from tests.support.requests import local_hosts
from tests.support.sshd import Sshd
from tests.support.waiting import wait_for


def jobs_of(run, status=200, **query):
    return expect(run.client.get(f"{run.path}/async-jobs", params=query), status)["items"]


@pytest.mark.slow
def test_a_detached_jobs_output_arrives_by_itself(server):
    run = server.run(**json.loads((SAMPLES / "detached-command.json").read_text()))

    assert run["status"] == "successful"
    (jid,) = run.returned("ansible_job_id")
    (job,) = jobs_of(run, wait=90, fail=True)
    assert (job["jid"], job["status"], job["result"]["stdout"]) == (jid, "finished", "done")
    assert run.refresh()["async_jobs"] == {"running": 0, "finished": 1, "failed": 0, "lost": 0}


@pytest.mark.slow
def test_a_job_that_the_playbook_waited_for_shows_its_retries_and_is_not_polled(server):
    run = server.run(
        plays=(SAMPLES / "start-then-wait.yml").read_text(), inventory=local_hosts("a")
    )

    assert run.returned("stdout")[2] == "rebuilt"
    assert "RETRYING" in run.events("retry")[0]["text"]
    (job,) = jobs_of(run)
    assert (job["status"], job["checked_at"]) == ("finished", run.events("result")[2]["time"])


@pytest.mark.slow
def test_each_poll_of_an_attended_job_is_in_the_stream(server, gate):
    run = server.start(
        module="shell", args=gate.command, hosts="localhost", poll=1, **{"async": 90}
    )

    next(event for event in run.stream() if event["type"] == "async")
    gate.open()

    assert run.wait()["status"] == "successful"
    polls = [event["status"] for event in run.events("async")]
    assert (polls[0], polls[-1]) == ("running", "finished")


@pytest.mark.slow
def test_jobs_that_fail_overrun_or_vanish_fail_the_wait(server, gate, tmp_path):
    detached = {"async": 90, "poll": 0}
    forget = {"async_status": {"jid": "{{ gone.ansible_job_id }}", "mode": "cleanup"}}
    run = server.run(
        hosts="localhost",
        tasks=[
            {"name": "loop", "shell": "exit {{ item }}", "loop": [0, 3]} | detached,
            {"name": "overrun", "shell": gate.command} | detached | {"async": 1},
            {"name": "vanish", "shell": gate.command, "register": "gone"} | detached,
            {"wait_for": {"path": "{{ gone.results_file }}"}},
            forget,
        ],
    )

    jobs = jobs_of(run, 424, wait=90, fail=True)
    assert [(job["task"], job["status"]) for job in jobs] == [
        ("loop", "finished"),
        ("loop", "failed"),
        ("overrun", "failed"),
        ("vanish", "lost"),
    ]
    assert jobs[1]["result"]["rc"] == 3


@pytest.mark.slow
def test_polling_uses_the_tasks_login_and_outlives_a_restart_and_an_absence(
    new_server, gate, tmp_path
):
    server = new_server().up()
    sshd = Sshd(tmp_path / "sshd").start()
    task = {
        "shell": f"{gate.command}; echo $BECAME {{{{ token }}}}",
        "async": 120,
        "poll": 0,
        "become": True,
        "become_user": "app",
        "vars": {
            "ansible_async_dir": str(tmp_path / "jobs"),
            "ansible_become_exe": write_sudo(tmp_path / "sudo", "sudo-pw"),
            "ansible_admin_users": ["app"],  # Or Ansible would chown files to it.
            "ansible_become_password": "sudo-pw",
        },
    }
    try:
        run = server.run(
            hosts="all",
            inventory=[sshd.host("web1", ssh_key=sshd.key)],
            tasks=[task],
            secret_vars={"token": "t0p-secret"},
        )
        assert jobs_of(run, 202, wait=0.1)[0]["status"] == "running"
        sshd.stop()
        due = "SELECT next_check_at FROM async_jobs"
        for _ in range(2):
            last = server.sql(due)
            wait_for(lambda last=last: server.sql(due) != last, "a poll of the absent host")
        server.restart(signal.SIGKILL)
        sshd.start()
        gate.open()

        (job,) = jobs_of(run, wait=90, fail=True)
    finally:
        sshd.stop()

    assert job["result"]["stdout"] == "app ********"
    assert [each["id"] for each in server.all_of("/runs")] == [run["id"]]
    assert server.sql("SELECT job FROM run_secrets") == [(None,)]
