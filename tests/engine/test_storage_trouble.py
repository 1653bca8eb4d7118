import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.client import expect
from tests.support.machine import BIN, lacking, program
from tests.support.requests import Gate
from tests.support.waiting import wait_for
from webapp.common.masker import Masker
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.keeping.written_files import WrittenFiles

PING = {"module": "debug", "hosts": "localhost"}


@pytest.mark.slow
def test_a_locked_database_and_an_unstorable_run_hold_nothing_up(new_server, gate, tmp_path):
    server = new_server(database_timeout=1).up()
    run = server.start(hosts="localhost", tasks=[gate.task])
    gate.wait_until_reached()

    with closing(sqlite3.connect(server.instance / "playdeck.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        refused = server.post("/runs", json=PING)
        assert "locked" in expect(refused, 503)["detail"]
        assert "Retry-After" in refused.headers
        assert server.get(f"{server.url}/healthz").status_code == 503
        gate.open()
        assert next(each for each in run.stream() if each["type"] == "recap")
        assert run.refresh()["status"] == "running"
    assert run.wait()["status"] == "successful"
    assert len(server.all_of("/runs")) == 1

    second_gate = Gate(tmp_path, "second")
    broken = server.start(hosts="localhost", tasks=[second_gate.task])
    second_gate.wait_until_reached()
    with (server.instance / "runs" / str(broken["id"]) / "events.jsonl").open("ab") as events:
        events.write(b'{"seq": 4, "type": "result", "time": "", "text": ""}\n')
    assert server.run(**PING)["status"] == "successful"
    assert broken.wait().outcome == ("error", "internal")
    assert "cannot be stored" in broken["message"]


@pytest.mark.slow
def test_a_full_disk_refuses_clearly_and_work_resumes(new_server, gate, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    # A small file system that only the server's processes see.
    unshare = [program("unshare"), "--mount", "--map-root-user"]
    mount = f"mount -t tmpfs -o size=8m small {disk}"
    if subprocess.run([*unshare, "sh", "-c", mount], capture_output=True).returncode:
        lacking("this user may not make a mount namespace")
    command = [*unshare, "sh", "-c", f"{mount} && exec {BIN}/playdeck serve"]
    server = new_server(as_shipped=True, command=command, instance=disk / "instance").launch()
    inside = tmp_path / "inside"
    inside.symlink_to(f"/proc/{server.process.pid}/root{disk}")
    server.instance = inside / "instance"
    server.wait_until_up()
    tasks = [gate.task, {"command": "seq 20000"}, {"file": f"path={tmp_path}/done state=touch"}]
    run = server.start(hosts="localhost", tasks=tasks)
    gate.wait_until_reached()

    filled = subprocess.run(["cp", "/dev/zero", inside / "filler"], capture_output=True, text=True)
    assert "No space left" in filled.stderr
    gate.open()
    big = PING | {"extra_vars": {"padding": list(range(200_000))}}
    assert "disk" in expect(server.post("/runs", json=big), 503)["detail"]
    assert "disk is full" in expect(server.get(f"{server.url}/healthz"), 503)["detail"]
    events = server.instance / "runs" / str(run["id"]) / "events.jsonl"
    wait_for(lambda: b"seq 20000" in events.read_bytes() or not list(server.processes("sleep")))
    (inside / "filler").unlink()

    assert run.wait()["status"] == "successful", run["message"]
    assert run.results()[1]["result"]["stdout_lines"][-1] == "20000"
    assert server.run(**PING)["status"] == "successful"
    assert [each["id"] for each in server.all_of("/runs")] == [2, 1]


def test_kept_files_wait_for_room(tmp_path):
    directory = RunDir(tmp_path)
    directory.files.mkdir()
    written = WrittenFiles(directory, Job(""))
    (directory.files / "report.txt").write_text("kept")
    # Every write to that device finds the disk full. A failed try removes the link.
    directory.file_pack.with_suffix(".new").symlink_to("/dev/full")

    assert written.pack(Masker([])) == []
    assert b"report.txt" in directory.file_pack.read_bytes()
