import pytest

from tests.support.requests import local_hosts


@pytest.mark.stress
def test_a_backup_under_load_restores_with_history_and_credentials(
    new_server, sshd, gate, tmp_path
):
    server = new_server(max_runs=2).up()
    server.save("/credentials/deploy", ssh_key=sshd.key)
    server.save("/inventories/fleet", inventory=[sshd.host("web1")], credential="deploy")
    ended = server.run(module="raw", args="true", hosts="all", inventory="fleet")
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
    assert ended.rerun()["status"] == "successful"
    # They may have run after the backup was taken, so none is started again.
    assert {run.wait().outcome for run in (busy, held, queued)} == {("error", "worker_lost")}
