"""The client in an environment that has nothing else."""

import json
import subprocess

import pytest

from tests.support.machine import BIN, ROOT, clean_environment, program
from tests.support.release import server_from, unpack_release
from tests.support.shell import Shell

pytestmark = pytest.mark.timeout(900)


def sh(*command, **options):
    env = options.pop("env", clean_environment()) | {"PYTHONPATH": ""}
    return subprocess.run(command, check=True, env=env, stdout=subprocess.PIPE, **options).stdout


@pytest.mark.parametrize(("source", "release"), [("wheel", None), ("git", "3412704")])
def test_it_is_small_and_works_with_this_server_and_the_last(new_server, tmp_path, source, release):
    uv, venv, clone = (BIN / "uv", "--quiet"), tmp_path / "venv", tmp_path / "clone"
    sh(program("git"), "clone", "--quiet", ROOT, clone)
    package = f"git+file://{clone}#subdirectory=client"
    if source == "wheel":
        sh(*uv, "build", "--wheel", "--out-dir", tmp_path, clone / "client")
        (package,) = tmp_path.glob("*.whl")
    sh(*uv, "venv", "--python", BIN / "python", venv)
    sh(*uv, "pip", "install", "--python", venv, package)
    installed = json.loads(sh(BIN / "uv", "pip", "list", "--python", venv, "--format", "json"))
    assert {each["name"] for each in installed} == {"playdeck-client", "click", "pyyaml", "urllib3"}
    (tmp_path / "work").mkdir()
    (tmp_path / "work/site.yml").write_text(
        "- {hosts: localhost, gather_facts: no, tasks: [raw: id]}"
    )
    server = new_server()
    if release:
        server = server_from(unpack_release(release, tmp_path / "code"), tmp_path / "old")
    try:
        shell = Shell(tmp_path / "work", server.up().url, server.token, venv / "bin")
        tour = ROOT / "tests/client/library_tour.py"

        sh(venv / "bin/python", tour, *["old"] * bool(release), env=shell.env)

        assert shell("run", "--tree", ".", "site.yml", "--group", "--exit-code").returncode == 5
        assert "raw" in shell("run", "site.yml", "--list-tasks").stdout
        assert "localhost" in shell("hosts").stdout and "uid=" in shell("search", "uid=").stdout
        if not release:
            assert "localhost" in shell("changes", "--since", "1h").stdout
            assert "### Changed" in shell("run", "site.yml", "--summary", "-").stdout
    finally:
        server.destroy()
