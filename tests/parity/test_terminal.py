"""Each repository runs in a terminal and through playdeck, and must end the same way.

Its `parity.yml` has the terminal's command, and the same as a project and a request.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.git import Repository
from tests.support.machine import BIN, clean_environment

REPOSITORIES = sorted((Path(__file__).parent / "repositories").iterdir())
STATUS_OF_EXIT_CODE = {0: "successful", 2: "failed", 4: "failed"}


def recap_in(output):
    lines = re.findall(r"^(\S+) +: (ok=.*)", output.partition("PLAY RECAP")[2], re.MULTILINE)
    return {host: {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", rest)} for host, rest in lines}


@pytest.mark.parametrize("folder", REPOSITORIES, ids=lambda folder: folder.name)
def test_the_verdict_and_the_recap_are_the_terminals(server, save_project, tmp_path, folder):
    wanted = yaml.safe_load((folder / "parity.yml").read_text())
    repository = Repository.copy_of(folder, tmp_path / "r")
    repository.tag("v1.0")
    repository.push({})
    repository.git("clone", repository.url, tmp_path / "laptop")
    project = save_project(git_url=repository.url, **wanted.get("project", {}))
    env = clean_environment() | {"HOME": str(tmp_path), "PATH": f"{BIN}:{os.environ['PATH']}"}

    run = server.start(project=project, **wanted["request"])
    terminal = subprocess.run(
        wanted["terminal"],
        shell=True,
        cwd=tmp_path / "laptop",
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert recap_in(terminal.stdout), terminal.stderr
    assert run.wait()["recap"] == recap_in(terminal.stdout), run.log() + terminal.stdout
    assert (run["status"], run["rc"]) == (
        STATUS_OF_EXIT_CODE[terminal.returncode],
        terminal.returncode,
    )
    assert (run["status"] == "failed") == (folder.name in ("stopped-rollout", "fatal-unreachable"))
    assert "vault password" not in run.log()
