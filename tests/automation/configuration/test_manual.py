"""The manual's commands take a repository from an empty server to a deploy."""

import subprocess

import pytest
import yaml

from tests.support.git import Repository
from tests.support.shell import Shell, commands_in

BUILD = """\
- hosts: localhost
  gather_facts: false
  tasks: [set_stats: {data: {version: 2.0.1}}]
"""
DEPLOY = """\
- hosts: web
  gather_facts: false
  tasks: [shell: "echo {{ version }} ${SSH_CONNECTION:+over ssh} > {{ target }}"]
"""


@pytest.mark.slow
def test_from_an_empty_server_to_a_deploy(new_server, sshd, tmp_path):
    server = new_server().up()
    files = {"build.yml": BUILD, "deploy.yml": DEPLOY}
    for stage in ("staging", "production"):
        files[f"inventories/{stage}/hosts.ini"] = (
            f"[web]\n{stage}1 ansible_host=127.0.0.1 ansible_port={sshd.port}\n"
        )
        files[f"inventories/{stage}/group_vars/all.yml"] = f"target: {tmp_path}/{stage}.txt\n"
    repository = Repository(tmp_path / "shop", files)
    repository.git("remote", "add", "origin", repository.url)
    repository.git("push", "--set-upstream", "origin", "main")
    repository.git("config", "user.name", "Ana")
    repository.git("config", "user.email", "ana@example.com")
    (tmp_path / "key").write_text(sshd.key)
    env = Shell(tmp_path, server.url, server.token).script_env | {"KEY": str(tmp_path / "key")}

    script = ["bash", "-euo", "pipefail", "-c", "".join(commands_in("guides/set-up-in-git.md"))]
    done = subprocess.run(script, cwd=repository.work, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    for stage in ("staging", "production"):
        assert (tmp_path / f"{stage}.txt").read_text() == "2.0.1 over ssh\n"
    assert server.get("/schedules/nightly-drift").json()["next_runs"]
    assert done.stdout.endswith("no changes\nno changes\n")
    everything = yaml.safe_load((repository.work / "server.yml").read_text())
    assert {each["managed_by"] for each in everything["templates"].values()} == {"shop"}
    assert everything["credentials"]["ssh"]["ssh_key"] == "********"
