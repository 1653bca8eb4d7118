import subprocess

import pytest
import yaml

from tests.support.configuration import unique
from tests.support.git import Repository
from tests.support.shell import Shell

PLAY = "- hosts: all\n"


def test_diff_exits_by_what_it_finds(server, tmp_path):
    n, shell = unique(), Shell(tmp_path, server.url, server.token)
    (file := tmp_path / "c.yml").write_text(f"credentials:\n  {n}: {{password: hunter22}}\n")

    differs = shell("config", "diff", "c.yml")
    assert differs.returncode == 1
    assert differs.stdout == f"+ create credentials/{n}\n    password: changed\n"
    assert shell("config", "apply", "c.yml").stdout == differs.stdout
    assert shell("config", "diff", "c.yml").returncode == 0

    file.write_text("credentials:\n  a: {pasword: x}\n  b: {}\n")
    bad = shell("config", "diff", "c.yml")
    assert bad.returncode == 2
    assert "\nLine 2, credentials.a.pasword: Unknown field." in bad.stderr
    assert "\nLine 3, credentials.b: " in bad.stderr


@pytest.mark.slow
def test_init_writes_a_file_that_the_project_applies(new_server, tmp_path):
    server = new_server().up()
    files = {
        "site.yml": PLAY,
        "web/deploy.yml": PLAY,
        "db/deploy.yml": PLAY,
        "playbooks/1.10.yml": PLAY,
        "inventories/prod/hosts": "[web]\na\n",
        "staging.ini": "[web]\nb\n",
    }
    repository = Repository(tmp_path / "r", {f"infra/{k}": v for k, v in files.items()})
    repository.git("remote", "add", "origin", repository.url)
    shell = Shell(folder := repository.work / "infra", server.url, server.token)

    said = shell("config", "init").stdout

    text = (folder / "playdeck.yml").read_text()
    assert text.startswith(f"# yaml-language-server: $schema={server.url}/api/v1/config/schema\n")
    assert list(yaml.safe_load(text)["inventories"]) == ["prod", "staging"]
    assert "exists already" in shell("config", "init").stderr
    repository.push({})
    subprocess.run(said.splitlines()[-1], shell=True, env=shell.script_env, check=True)
    assert shell("config", "sync", "infra").returncode == 0
    names = [each["name"] for each in server.all_of("/templates")]
    assert names == ["1.10", "db-deploy", "site", "web-deploy"]

    repository.push({"infra/playdeck.yml": "nonsense: 1\n"})
    bad = shell("config", "sync", "infra")
    assert (bad.returncode, "Line 1, nonsense" in bad.stderr) == (2, True)
