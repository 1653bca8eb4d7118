"""The manual's example of staging and production works as it is written."""

import os
import re
import subprocess

import pytest

from tests.support.machine import BIN, program
from tests.support.shell import Shell, commands_in


@pytest.mark.slow
def test_the_example_deploys_to_staging_and_after_approval_to_production(server, tmp_path):
    program("curl"), program("jq")
    env = Shell(tmp_path, server.url, server.token).env
    env["PATH"] = f"{BIN}{os.pathsep}{env['PATH']}"
    steps = "echo =====; ls *.txt || true\n".join(commands_in("guides/production.md"))
    command = ["bash", "-euo", "pipefail", "-c", commands_in("start/recipes.md")[0] + steps]

    done = subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True)

    assert done.returncode == 0, done.stdout + done.stderr

    *_, staged, asked, before_approval, seen = done.stdout.split("=====\n")
    assert "+1.4" in staged and re.search(r"waiting .* ana +production +deploy", asked)
    assert "staging.txt" in before_approval and not before_approval.startswith("production.txt")
    assert seen.split() == ["production.txt", "staging.txt", *["production"] * 3]
    assert [each.read_text() for each in tmp_path.glob("*.txt")] == ["1.4\n"] * 2
