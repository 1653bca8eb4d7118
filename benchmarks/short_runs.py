"""Short runs against the terminal. Most of their time is Ansible's start."""

import subprocess
from contextlib import ExitStack
from functools import partial

import yaml

from benchmarks.comparing import compare, terminal_for
from benchmarks.measuring import rounds, running_server
from tests.support.git import Repository, role_repository
from tests.support.machine import BIN
from tests.support.packages import PackageIndex
from tests.support.sshd import Sshd

PING = {"module": "ping", "hosts": "localhost"}
NO_MODULE = "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - debug: {msg: hello}\n"
CONFIG = "[defaults]\ninventory = hosts.ini\nroles_path = roles\ntimeout = 20\n"


def main():
    with running_server() as server, ExitStack() as stack:
        host = Sshd(server.folder / "sshd").start()
        stack.callback(host.stop)
        index = PackageIndex(server.folder / "index")
        stack.callback(index.stop)
        without_project(server, host)
        from_git_project(server, host, index)
    with running_server(sandbox=1) as server:
        in_the_sandbox(server)


def in_the_sandbox(server):
    stock = partial(terminal_for(server), "ansible", "-m", "ping", "localhost")
    compare(server, rounds(11), stock, {"ping localhost, in the sandbox": PING})

    repository = Repository(
        server.folder / "ops", {"ansible.cfg": CONFIG, "hosts.ini": "", "r.txt": ""}
    )
    index = PackageIndex(server.folder / "index")
    server.save("/projects/plain", git_url=repository.url)
    server.save(
        "/projects/own",
        git_url=repository.url,
        python_requirements="r.txt",
        credential=index.credential,
    )
    ours = {
        "the same, from a git project": PING | {"project": "plain"},
        "the same, with the project's own runtime": PING | {"project": "own"},
    }
    try:
        compare(server, rounds(11), stock, ours)
    finally:
        index.stop()


def without_project(server, host):
    terminal = terminal_for(server)
    ping = partial(terminal, "ansible", "-m", "ping")
    compare(server, rounds(11), partial(ping, "localhost"), {"ping localhost": PING})

    inventory = server.folder / "one.ini"
    inventory.write_text(host.ini_line("web1"))
    remote = PING | {"hosts": "web1", "inventory_text": inventory.read_text()}
    stock = partial(ping, "-i", inventory, "web1")
    compare(server, rounds(11), stock, {"ping one SSH host": remote})

    playbook = server.folder / "no-module.yml"
    playbook.write_text(NO_MODULE)
    stock = partial(terminal, "ansible-playbook", playbook)
    compare(server, rounds(11), stock, {"a playbook with no module": {"plays": NO_MODULE}})


def from_git_project(server, host, index):
    """The terminal has its clone and its requirements ready. playdeck fetches in every run."""
    role = role_repository(server.folder / "role", "- ping:\n")
    index.add("teams_library")
    files = {
        "ansible.cfg": CONFIG,
        "hosts.ini": host.ini_line("web1"),
        "requirements.yml": yaml.safe_dump({"roles": [{"src": f"git+{role.url}", "name": "r"}]}),
        "requirements.txt": "teams_library\n",
    }
    repository = Repository(server.folder / "ops", files)
    install = [BIN / "ansible-galaxy", "install", "-r", "requirements.yml"]
    subprocess.run(install, cwd=repository.work, env=server.env, check=True, capture_output=True)
    server.save(
        "/projects/ops",
        git_url=repository.url,
        python_requirements="requirements.txt",
        credential=index.credential,
    )
    ping = partial(terminal_for(server), "ansible", "-m", "ping", cwd=repository.work)
    for hosts, name in (("localhost", "localhost"), ("web1", "one SSH host")):
        ours = {f"ping {name}, from a git project": PING | {"hosts": hosts, "project": "ops"}}
        compare(server, rounds(11), partial(ping, hosts), ours)
