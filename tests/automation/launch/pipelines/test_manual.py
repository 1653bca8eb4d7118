"""The manual's release works as it is written, from one curl."""

import re
import subprocess

import pytest

from tests.support.client import expect
from tests.support.machine import program
from tests.support.shell import Shell, commands_in
from tests.support.users import new_user


@pytest.mark.slow
def test_the_release_goes_through_and_is_rolled_back_when_production_fails(new_server, tmp_path):
    program("curl")
    server = new_server(max_runs=1).up()
    approver = new_user(server, "editor")
    shell = {"cwd": tmp_path, "env": Shell(tmp_path, server.url, server.token).env, "text": True}
    bash = ["bash", "-euo", "pipefail", "-c"]
    api, (*set_up, launch) = commands_in("start/recipes.md")[0], commands_in("guides/release.md")
    subprocess.run([*bash, api + "".join(set_up)], check=True, **shell)

    def release():
        log = ""
        with subprocess.Popen([*bash, api + launch], stdout=subprocess.PIPE, **shell) as curl:
            for line in curl.stdout:
                log += line
                if waiting := re.fullmatch(r"Step prod waits for approval, in run (\d+)\.\n", line):
                    expect(approver.post(f"/runs/{waiting[1]}/approve"), 202)
        return log

    log = release()
    assert re.findall(r"STEP \[(\w+)", log) == ["build", "staging", "smoke", "prod"]
    assert log.endswith("Step undo was skipped.\nrun 1: successful\n")
    assert (tmp_path / "prod.txt").read_text() == "2.0.2"

    (tmp_path / "prod.txt").unlink()
    (tmp_path / "prod.txt").mkdir()
    log = release()
    assert "Taking 2.0.7 back" in log
    assert log.splitlines()[-1].startswith("run 6: failed (step_failed): Step prod failed: ")
