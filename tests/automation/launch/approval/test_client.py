"""The command-line client in an environment."""

import signal

import pytest

from tests.support.client import Run
from tests.support.shell import Shell, finished
from tests.support.team import waiting_apply


@pytest.fixture
def shell_of(server, tmp_path):
    return lambda user: Shell(tmp_path, server.url, user.token)


def waiting_in(process, stage):
    line = next(each for each in process.stderr if " waits for approval: " in each)
    return Run(stage.dev, {"id": int(line.split()[1])})


@pytest.mark.slow
def test_a_dry_run_that_goes_first_is_not_taken_for_the_deploy(new_stage, shell_of):
    stage = new_stage(approval=True, dry_run_first=True)
    dev, boss = shell_of(stage.dev), shell_of(stage.boss)
    process = dev.start("run", "--template", stage.name)
    real = waiting_in(process, stage)

    assert boss("reject", real["id"], "-m", "Not today").returncode == 0

    assert finished(process).returncode == 1
    assert real.refresh()["decisions"][0]["comment"] == "Not today"
    later = dev("logs", "-f", real["applies"])
    assert (later.returncode, f"Its apply is run {real['id']}" in later.stderr) == (1, True)


@pytest.mark.slow
def test_an_interrupt_cancels_the_apply(new_stage, shell_of):
    stage = new_stage(approval=True, dry_run_first=True)
    process = shell_of(stage.dev).start("run", "--template", stage.name)
    real = waiting_in(process, stage)

    process.send_signal(signal.SIGINT)

    assert (finished(process).returncode, real.wait().outcome) == (130, ("canceled", "user"))


@pytest.mark.slow
def test_a_refused_apply_is_a_failure(new_stage, shell_of):
    stage = new_stage(dry_run_first=True, frozen={"reason": "Black Friday"})

    done = shell_of(stage.dev)("run", "--template", stage.name)

    assert done.returncode == 1
    assert "was not applied" in done.stderr and "Black Friday" in done.stderr


@pytest.mark.slow
def test_a_time_is_the_clients_own_and_a_choice_is_no_file(new_stage, shell_of):
    stage = new_stage(approval=True, dry_run_first=True)
    run = {"module": "ping", "hosts": "all"}
    stage.save_template(run, ask=["inventory"], inventories=[stage.name])
    dev = shell_of(stage.dev)
    dev.env["TZ"], dev.folder = "JST-9", stage.state
    (dev.folder / stage.name).write_text("not-this-host\n")
    launch = ("run", "--template", stage.name, "-i", stage.name, "-d", "--not-before")

    done = dev(*launch, "2999-01-01 09:00")

    real = waiting_apply(Run(stage.dev, {"id": int(done.stdout)}))
    assert "only a dry run" in done.stderr and real["not_before"].startswith("2999-01-01T00:00")
    assert "waits until" in shell_of(stage.boss)("approve", real["id"]).stdout
    assert "queued (scheduled)" in dev("ls", "--environment", stage.name).stdout
    assert dev(*launch, "tonight").returncode == 2
