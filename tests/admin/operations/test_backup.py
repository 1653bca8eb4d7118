import signal
import subprocess
import zlib

import pytest

from tests.support.in_process import InProcess
from tests.support.machine import BIN
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for


@pytest.mark.stress
def test_a_backup_under_load_restores_with_history_and_credentials(
    new_server, sshd, gate, tmp_path
):
    server = new_server(max_runs=2).up()
    server.save("/credentials/deploy", ssh_key=sshd.key)
    server.save("/inventories/fleet", inventory=[sshd.host("web1")], credential="deploy")
    ended = server.run(module="raw", args="true", hosts="all", inventory="fleet")
    server.save("/projects/default/passwords/db", password="a generated one")
    chatter = {"debug": None, "loop": "{{ range(100000) | list }}"}
    busy = server.start(hosts="all", inventory=local_hosts("a"), tasks=[chatter])
    held = server.start(hosts="localhost", tasks=[gate.task])
    queued = server.start(module="debug", hosts="localhost")
    next(event for event in busy.stream() if event["type"] == "item")
    archive = tmp_path / "backup.tar.gz"

    assert server.cli("backup", archive).returncode == 0

    assert busy.refresh()["status"] == "running"
    assert archive.stat().st_mode & 0o077 == 0
    assert "not empty" in server.cli("restore", archive).stderr
    history = ended.events()
    server.destroy()
    restored = new_server()
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:2000])
    assert "not a whole playdeck backup" in restored.cli("restore", tmp_path / "cut.tar.gz").stderr
    assert restored.cli("restore", archive).returncode == 0
    restored.up()

    for run in (ended, busy, held, queued):
        run.client = restored
    assert ended.events() == history
    assert restored.get("/projects/default/passwords/db").json()["password"] == "a generated one"
    assert ended.rerun()["status"] == "successful"
    # They may have run after the backup was taken, so none is started again.
    assert {run.wait().outcome for run in (busy, held, queued)} == {("error", "worker_lost")}


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_backup_leaves_the_key_nowhere(new_server, tmp_path, how):
    server = new_server()
    InProcess(server.instance).stop()
    with (server.instance / "projects/default/large").open("wb") as large:
        large.truncate(4 << 30)  # It takes no room, and long to pack.
    (folder := tmp_path / "backups").mkdir()
    command = [BIN / "playdeck", "backup", folder / "a.tar.gz"]

    with subprocess.Popen(command, env=server.env) as backup:
        wait_for(lambda: any(each.stat().st_size for each in folder.iterdir()), "the archive")
        backup.send_signal(how)

    left = {
        each.name: zlib.decompressobj(31).decompress(each.read_bytes(), 1 << 26)
        for each in folder.iterdir()
    }
    assert list(left) == (["a.tar.gz.unfinished"] if how == signal.SIGKILL else [])
    key = (server.instance / "secret.key").read_bytes().strip()
    assert not any(key in each for each in left.values())
    (server.instance / "projects/default/large").unlink()
    subprocess.run(command, env=server.env, check=True, capture_output=True)
    assert [each.name for each in folder.iterdir()] == ["a.tar.gz"]
    assert not (server.instance / "backing-up").exists()
