import signal

import pytest

from tests.support.client import Run, expect
from tests.support.pipelines import Works, run_of, statuses
from tests.support.users import new_user
from tests.support.waiting import wait_for


@pytest.mark.slow
def test_with_one_slot_and_kills_at_every_step_each_starts_once(new_server, tmp_path):
    server = new_server(max_runs=1, max_queue=1).up()
    works = Works(server, tmp_path)
    words = ["a", "b", "c", "d"]
    steps = [works.step(word, needs=[] if word in "ab" else ["a", "b"]) for word in words]
    run = server.start(template=works.pipeline(*steps))

    for word in words:
        run_of(run, word)
        server.restart(signal.SIGKILL)

    assert run.wait()["status"] == "successful" and works.done == words
    assert len(server.all_of("/runs", parent=run["id"])) == 4
    assert all(run.log().count(f"TASK [Do {word}]") == 1 for word in words)


@pytest.mark.slow
def test_retention_takes_a_pipeline_whole_and_only_once_it_has_ended(new_server, tmp_path):
    server = new_server(retention_runs=1).up()
    server.save("/users/ben", role="admin")
    works = Works(server, tmp_path)
    names = [works.pipeline(works.step("build"), works.step("prod", approval=True)) for _ in "12"]
    waiting, old = (server.start(template=name) for name in names)
    run_of(waiting, "prod", "waiting")
    run_of(old, "prod", "waiting")
    old.post("cancel")
    old.wait()
    newest = server.run(hosts="localhost", module="debug")

    server.restart()

    kept = {newest["id"], waiting["id"], *(step["run_id"] for step in waiting["steps"])}
    wait_for(lambda: {each["id"] for each in server.all_of("/runs")} == kept, "retention")
    assert statuses(waiting.refresh()) == {"build": "successful", "prod": "waiting"}


@pytest.mark.slow
def test_it_goes_on_from_a_backup_under_a_new_key_with_its_secrets_and_files(new_server, tmp_path):
    server, restored, archive = new_server().up(), new_server(), tmp_path / "backup.tar.gz"
    server.save("/users/ben", role="admin")
    works = Works(server, tmp_path)
    report = {"raw": "echo built > {{ playdeck_files }}/report.txt"}
    name = works.pipeline(
        works.step("build", ["token"], {"header": "Bearer {{ token }}"}, first=[report]),
        works.step("prod", ["header"], approval=True),
        works.step("undo", when="failure"),
        survey=[{"name": "token", "type": "secret"}],
    )
    run = server.start(template=name, extra_vars={"token": "a-long-s3cret"})
    run_of(run, "prod", "waiting")

    for command in (["rotate-key"], ["backup", archive]):
        assert server.cli(*command).returncode == 0
    server.destroy()
    assert restored.cli("restore", archive).returncode == 0

    lost = Run(restored.up(), run).wait()
    assert lost.outcome == ("error", "worker_lost")
    assert statuses(lost) == {"build": "successful", "prod": "error", "undo": "skipped"}
    assert restored.get(f"{run_of(lost, 'build').path}/files/report.txt").text == "built\n"
    again = Run(restored, expect(lost.post("rerun", only="failed"), 202))
    step = run_of(again, "prod", "waiting")
    expect(new_user(restored, "editor").post(f"{step.path}/approve"), 202)
    assert again.wait()["status"] == "successful"
    assert works.done == ["build a-long-s3cret", "prod Bearer a-long-s3cret"]
