import os
import signal

import pytest

from tests.support.client import expect
from tests.support.kept_files import contents, left_out, shell
from tests.support.light_server import LightServer
from tests.support.machine import command_line, is_alive, program
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program("bwrap")
    own = LightServer(tmp_path_factory.mktemp("sandbox"), sandbox=True)
    # Inside, Ansible's usual places in the home folder are the ones that can be written.
    del own.env["ANSIBLE_ASYNC_DIR"], own.env["ANSIBLE_REMOTE_TMP"]
    yield own.up()
    own.destroy()


def test_a_playbook_cannot_reach_the_servers_files_or_another_runs(server):
    other = server.start(hosts="localhost", tasks=[{"pause": None}]).wait_for(status="waiting")
    other_folder = server.instance / "runs" / str(other["id"])
    (server.instance / "keys" / "id").write_text("a key")
    paths = [server.instance / name for name in ("secret.key", "admin.token", "playdeck.db")]
    paths += [server.instance / "keys" / "id", other_folder / "events.jsonl"]
    paths += [f"{(other_folder / 'started').read_text()}/ssh.config"]
    through_proc = [f"/proc/{server.process.pid}/root{path}" for path in paths[:1]]
    tasks = [
        {"slurp": {"src": "{{ item }}"}, "loop": [*map(str, paths), *through_proc]},
        {"debug": {"msg": f"{{{{ lookup('file', '{paths[0]}') }}}}"}},
        {"shell": f"umount {server.instance}; cat {paths[0]}"},
        {"shell": "touch /etc/playdeck-was-here"},
        {"shell": "cat ../events.jsonl"},
        {"command": "cat hello.yml"},
    ]

    run = server.run(
        hosts="localhost", project="default", tasks=[t | {"ignore_errors": True} for t in tasks]
    )

    results = run.results()
    assert [each["status"] for each in results] == ["ignored"] * 5 + ["changed"]
    assert ["content" in item for item in results[0]["result"]["results"]] == [False] * 7
    assert all(map(os.path.exists, [*paths, *through_proc]))
    expect(other.post("cancel"), 202)


@pytest.mark.slow
def test_ssh_prompts_restart_and_cancel_work_inside(server, sshd, gate):
    run = server.start(
        hosts="all",
        inventory=[sshd.host("web1", ssh_key=sshd.key)],
        tasks=[{"ping": None}, {"pause": None}, gate.module_task],
    ).wait_for(status="waiting")

    server.restart(signal.SIGKILL)
    expect(run.post("answer", id=run["prompt"]["id"], answer=""), 202)
    gate.wait_until_reached()
    family = server.family_of(run)[1:]
    assert any("bwrap --unshare-pid" in command_line(each) for each in family)
    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user")
    assert [each["status"] for each in run.results()] == ["ok", "ok"]
    wait_for(lambda: not any(map(is_alive, family)), "its processes to end")
    assert f":{sshd.port}" in (server.instance / "known_hosts").read_text()


@pytest.mark.slow
def test_a_local_async_job_outlives_its_sandbox(server, gate):
    job = {"module": "shell", "args": f"{gate.task['raw']}; echo done", "async": 60}
    run = server.run(hosts="localhost", **job, poll=0)
    assert run["message"].startswith("An async job goes on in the sandbox. What it leaves in /tmp")
    gate.open()
    assert server.run(hosts="localhost", **job, poll=1)["message"] is None

    (job,) = expect(server.get(f"{run.path}/async-jobs?wait=90&fail=true"), 200)["items"]
    assert job["result"]["stdout"] == "done"
    wait_for(lambda: not list((server.instance / "async").iterdir()), "its folder to go")


def test_a_server_whose_sandbox_cannot_work_refuses_to_start(new_server):
    server = new_server(sandbox=True, env={"PATH": "/nowhere"})

    assert server.launch().process.wait(90) != 0
    assert "PLAYDECK_SANDBOX is on, but bubblewrap is not installed" in server.log_text()


@pytest.mark.slow
def test_files_are_kept_but_no_link_brings_out_what_the_sandbox_hides(server):
    script = f"""echo {{{{ playdeck_run_id }}}} > id && echo 1 > $PROJECT/report.csv &&
        ln -s {server.instance}/secret.key key && ln -s {server.instance} $PROJECT/all"""

    run = server.run(
        hosts="localhost", project="default", tasks=[shell(script)], keep_files=["*.csv", "all/*"]
    )

    assert contents(run) == {"id": b"%d\n" % run["id"], "report.csv": b"1\n"}
    assert left_out(run)[0] == "key leads out of the run's folders"


def test_what_ends_with_the_sandbox_is_named_and_hides_no_password(server):
    writing = "touch /dev/shm/a ~/.cache/b ~/.ansible/c"
    reading = {"msg": "{{ lookup('password', '~/.ansible/db') }}"}

    wrote = server.run(module="shell", args=writing, hosts="localhost")
    read = server.run(module="debug", args=reading, hosts="localhost")

    named = wrote["message"].removeprefix("Gone with the sandbox: ").partition(". To keep")[0]
    assert sorted(each[-2:] for each in named.split(", ")) == ["/a", "/b", "/c"]
    assert read["status"] == "failed" and "The sandbox hides" in read["message"]
