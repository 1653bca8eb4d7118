"""The systemd unit and the Containerfile, as far as they can be tried without root or an engine."""

import json
import shlex
import shutil
import subprocess

import pytest

from tests.support.machine import BIN, ROOT, clean_environment, program

pytestmark = pytest.mark.timeout(900)


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = (ROOT / "deploy/playdeck.service").read_text().replace("/opt/playdeck/bin", str(BIN))
    (tmp_path / "playdeck.service").write_text(unit)

    command = [program("systemd-analyze"), "verify", tmp_path / "playdeck.service"]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0 and "playdeck.service" not in done.stderr, done.stderr


def test_the_containerfiles_steps_give_a_server_that_runs_a_ping(new_server, tmp_path):
    """A virtual environment stands in for the image. Its packages and its user are not made."""
    source, venv = tmp_path / "src", tmp_path / "venv"
    source.mkdir()
    subprocess.run([BIN / "python", "-m", "venv", venv], check=True)
    env = clean_environment() | {"PYTHONPATH": ""}
    lines = (ROOT / "deploy/Containerfile").read_text().replace("\\\n", "").splitlines()
    for verb, _, rest in (line.partition(" ") for line in lines):
        if verb == "COPY":
            *names, target = rest.split()
            for name in names:
                copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
                copy(ROOT / name, source / target)
        elif verb == "CMD":
            name, *arguments = json.loads(rest)
        for first, *words in map(shlex.split, rest.split("&&") if verb == "RUN" else ()):
            if first == "pip":
                subprocess.run([venv / "bin/pip", *words], cwd=source, env=env, check=True)
            elif [first, words[0]] == ["apt-get", "install"] and shutil.which("apt-cache"):
                for package in (each for each in words[1:] if not each.startswith("-")):
                    subprocess.run(["apt-cache", "show", package], check=True, capture_output=True)
    shutil.rmtree(source)

    command = [venv / "bin" / name, *arguments]
    server = new_server(as_shipped=True, command=command, env={"PYTHONPATH": ""}).up(cwd=tmp_path)

    assert server.run(playbook="hello.yml").returned("ping")[0] == "pong"
