"""conda-forge's Python with SQLite 3.34, which is RHEL 9's."""

import subprocess

import pytest

from tests.support.git import Repository
from tests.support.machine import BIN, ROOT, clean_environment, program
from tests.support.requests import local_hosts

pytestmark = pytest.mark.timeout(900)


def test_the_main_job_works_on_them(new_server, tmp_path, sshd):
    def call(*command):
        return subprocess.check_output(command, env=clean_environment(), text=True).strip()

    create = (program("micromamba"), "create", "--quiet", "--yes", "--channel", "conda-forge")
    call(*create, "--prefix", tmp_path / "python", "python=3.12")
    call(*create, "--prefix", tmp_path / "sqlite", "sqlite=3.34")
    python, venv = tmp_path / "python/bin/python", tmp_path / "venv"
    call(BIN / "uv", "venv", "--quiet", "--python", python, venv)
    call(BIN / "uv", "pip", "install", "--quiet", "--python", venv, "-r", ROOT / "requirements.txt")
    # The second lends what Python's module names at its start and the old one lacks.
    libraries = (tmp_path / each / "lib/libsqlite3.so.0" for each in ("sqlite", "python"))
    env = {"LD_PRELOAD": " ".join(map(str, libraries)), "PYTHONPATH": str(ROOT)}
    command = [venv / "bin/python", "-P", "-c", "from webapp.cli import main; main()"]
    server = new_server(as_shipped=True, command=[*command, "serve"], env=env).up()
    server.save("/projects/ops", git_url=Repository(tmp_path / "r", {"README": ""}).url)
    here = local_hosts("here", ansible_python_interpreter=str(venv / "bin/python"))
    server.save("/inventories/two", inventory=[*here, sshd.host("far")])
    request = {"project": "ops", "inventory": "two", "credential": {"ssh_key": sshd.key}}
    server.save("/templates/ping", run={"module": "ping", "hosts": "all"} | request)

    alone = server.run(template="ping")
    server.save("/environments/production")
    in_a_team = server.run(template="ping")

    assert alone.returned("ping") == in_a_team.returned("ping") == ["pong"] * 2, in_a_team.log()
    assert len(server.all_of("/runs", q="pong")) == 2
    assert {each["name"] for each in server.all_of("/hosts")} == {"here", "far"}
    doctor = subprocess.run([*command, "doctor"], env=server.env, capture_output=True, text=True)
    assert "SQLite 3.34" in doctor.stdout and doctor.returncode == 0, doctor.stdout
    assert "Traceback" not in server.log_text()
