import signal

import pytest

from tests.support.pipelines import Works, run_of, statuses
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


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


def test_retention_takes_a_pipeline_whole_and_only_once_it_has_ended(new_server, tmp_path):
    server = new_server(retention_runs=1).up()
    works = Works(server, tmp_path)
    name = works.pipeline(works.step("build"), works.step("prod", approval=True))
    waiting, old = server.start(template=name), server.start(template=name)
    run_of(waiting, "prod", "waiting")
    run_of(old, "prod", "waiting")
    old.post("cancel")
    old.wait()
    newest = server.run(hosts="localhost", module="debug")

    server.restart()

    kept = {newest["id"], waiting["id"], *(step["run_id"] for step in waiting["steps"])}
    wait_for(lambda: {each["id"] for each in server.all_of("/runs")} == kept, "retention")
    assert statuses(waiting.refresh()) == {"build": "successful", "prod": "waiting"}
