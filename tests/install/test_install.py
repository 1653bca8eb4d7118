"""Installing as users do. These download packages, so `.ci/run` runs them and `scripts/test` does
not: `scripts/test tests/install`."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.machine import BIN, ROOT, clean_environment, lacking, program
from tests.support.server import Server

pytestmark = pytest.mark.timeout(900)


def sh(*command, **options):
    subprocess.run(command, check=True, env=clean_environment() | {"PYTHONPATH": ""}, **options)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "playdeck"
    sh(program("git"), "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture
def open_folder():
    """Unlike pytest's own folders, one that an ordinary user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="playdeck-install-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_the_readmes_commands_print_a_live_ping_in_a_fresh_clone(clone, new_server):
    start, ping, *_ = re.findall(r"```sh\n(.*?)```", (clone / "README.md").read_text(), re.DOTALL)
    home = {"HOME": os.environ["HOME"], "PYTHONPATH": ""}  # pip's own settings are there.
    command = ["sh", "-c", f"exec {start}"]
    server = new_server(as_shipped=True, command=command, env=home, instance=clone / "instance")
    del server.env["PLAYDECK_INSTANCE"]
    server.launch(cwd=clone).wait_until_up(seconds=800)

    ping = ping.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
    printed = subprocess.check_output(ping, shell=True, cwd=clone, text=True)

    assert '"ping": "pong"' in printed
    assert printed.endswith("run 1: successful\n")
    assert subprocess.check_output(["git", "status", "--short"], cwd=clone) == b""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_ordinary_user_runs_it_outside_the_checkout(clone, open_folder, source):
    # The system's Python, because the one that runs the tests may be in root's home.
    python, venv = "/usr/bin/python3", open_folder / "venv"
    if subprocess.run([python, "-c", "import tomllib"], capture_output=True).returncode:
        lacking(f"{python} is older than 3.11")
    uv = (BIN / "uv", "--quiet")
    package = f"git+file://{clone}"
    if source == "wheel":
        sh(*uv, "build", "--wheel", "--out-dir", open_folder, clone)
        (package,) = open_folder.glob("*.whl")
    sh(*uv, "venv", "--python", python, venv)
    pinned = ("--constraint", clone / "requirements.txt", "--link-mode", "copy")
    sh(*uv, "pip", "install", "--python", venv, *pinned, package)

    home = open_folder / "home"
    home.mkdir()
    command = [venv / "bin" / "playdeck", "serve"]
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        os.chown(home, user.pw_uid, user.pw_gid)
        ids = (f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups")
        command = [program("setpriv"), *ids, *command]
    server = Server(home, command=command, env={"PATH": "/usr/bin:/bin", "PYTHONPATH": ""})
    try:
        server.up(cwd=home)
        assert server.run(playbook="hello.yml").returned("ping")[0] == "pong"
        assert (server.instance / "playdeck.db").stat().st_uid != 0
        login = server.get(f"{server.url}/login", headers={"Authorization": ""}).text
        files = re.findall(r'"(/static/[^"]+)"', login)
        assert files and all(server.get(server.url + each).is_success for each in files)
        assert "hello.yml" in server.get(f"{server.url}/runs/1").raise_for_status().text
    finally:
        server.destroy()
