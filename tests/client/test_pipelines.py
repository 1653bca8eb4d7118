import os
import pty

import pytest

from tests.support.client import Run
from tests.support.kept_files import shell as in_files
from tests.support.pipelines import Works
from tests.support.shell import Shell, finished
from tests.support.users import new_user
from tests.support.waiting import wait_for
from webapp.rundir.layout import RunDir


@pytest.fixture
def shell(server, tmp_path):
    return Shell(tmp_path, server.url, server.token)


@pytest.fixture
def works(server, tmp_path):
    return Works(server, tmp_path)


@pytest.mark.slow
def test_a_pipeline_is_followed_listed_and_gone_on_with(server, shell, works, tmp_path):
    a = works.step("a", ["n"], first=[in_files("echo A > note")], approval=True)
    b = works.step("b", first=[in_files("echo B > note")])
    name = works.pipeline(a, b, survey=[{"name": "n"}])
    works.spoil("b")

    process = shell.start("run", "--template", name, "-e", "n=1")
    run_id = process.stderr.readline().split()[1].rstrip(":")
    waits, _, address = process.stderr.readline().partition(": ")
    assert waits == "step a waits for approval"
    assert f"{name} (pipeline, a waits)" in shell("ls", "--template", name).stdout
    new_user(server, "editor").post(f"/runs/{address.strip().rpartition('/')[2]}/approve")

    failed = finished(process)
    assert failed.returncode == 1
    assert "Step b failed" in failed.stdout
    assert shell("ls", "--parent", run_id).stdout.count(f"(step of {run_id})") == 2
    assert "step of" not in shell("ls", "--top-level").stdout
    works.mend("b")
    assert shell("rerun", run_id, "--failed").returncode == 0
    assert works.done == ["a 1", "b", "b"]
    again = str(server.all_of("/runs", template=name)[0]["id"])
    assert shell("files", again, "--to", str(tmp_path / "got")).returncode == 0
    assert [(tmp_path / "got" / each / "note").read_text() for each in "ab"] == ["A\n", "B\n"]
    server.delete(f"/runs/{run_id}").raise_for_status()
    rest = shell("files", again)
    assert rest.stdout.split() == ["2", "b/note"] and "a/: its run is deleted" in rest.stderr


def test_a_steps_questions_are_answered_at_the_terminal(shell, works):
    questions = [{"pause": {"prompt": each}, "register": each} for each in ("one", "two")]
    asking = works.step(
        "a", first=questions, puts_out={"n": "{{ one.user_input ~ two.user_input }}"}
    )
    name = works.pipeline(asking, works.step("b", ["n"]))
    keyboard, terminal = pty.openpty()
    process = shell.start("run", "--template", name, stdin=terminal)

    os.write(keyboard, b"x\ny\n")

    done = finished(process)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, works.done) == (0, ["a", "b xy"])


@pytest.mark.slow
def test_a_question_that_follows_another_at_once_is_told_of_too(new_server, tmp_path):
    works = Works(server := new_server().up(), tmp_path)
    questions = [{"pause": {"prompt": each}} for each in ("one", "two")]
    pipeline = server.start(template=works.pipeline(works.step("a", first=questions)))

    def waits():
        return [each for each in pipeline.events("step") if each["status"] == "waiting"]

    step = Run(server, {"id": wait_for(waits, "the first question")[0]["run_id"]}).refresh()
    server.down()  # So that the pipeline cannot see the step run between the two.
    folder = RunDir(server.instance / "runs" / str(step["id"]))
    assert folder.answer(step["prompt"]["id"], "x")
    wait_for(lambda: folder.events.read_text().count('"waiting"') == 2, "the second question")
    server.up()

    wait_for(lambda: len(waits()) == 2, "the pipeline to tell of it")
    assert "two" in step.refresh()["prompt"]["text"]
