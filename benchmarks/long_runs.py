"""Long runs against the terminal. Most of their time is their tasks'."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.comparing import compare, terminal_for
from benchmarks.measuring import rounds, running_server
from tests.support.machine import SAMPLES
from tests.support.sshd import Sshd


def main():
    with running_server() as server, tempfile.TemporaryDirectory() as folder:
        hosts = [Sshd(Path(folder, str(number))).start() for number in range(10)]
        try:
            deploy(server, hosts, folder)
        finally:
            for host in hosts:
                host.stop()
        chatter(server)
        wide_fleet(server)


def deploy(server, hosts, folder):
    terminal = partial(terminal_for(server), "ansible-playbook")
    inventory = server.folder / "ten.ini"
    lines = [host.ini_line(f"web{number}") for number, host in enumerate(hosts)]
    inventory.write_text("[web]\n" + "".join(lines))
    # Each host works in its own folder; after the first round, neither side has anything to change.
    root = f"{folder}/shop/{{{{ inventory_hostname }}}}"
    playbook = server.folder / "deploy.yml"
    sample = (SAMPLES / "deploy.yml").read_text()
    playbook.write_text(
        sample.replace("/tmp/shop-{{ ansible_user }}/{{ inventory_hostname }}", root)
    )
    ours = {"plays": playbook.read_text(), "inventory_text": inventory.read_text()}
    compare(
        server,
        rounds(3),
        partial(terminal, "-i", inventory, playbook),
        {
            "deploy.yml on 10 SSH hosts": ours,
            "the same with Mitogen": ours | {"strategy": "mitogen"},
        },
    )


def chatter(server):
    terminal = partial(terminal_for(server), "ansible-playbook")
    ours = {
        "plays": (SAMPLES / "chatter.yml").read_text(),
        "inventory_text": "one ansible_connection=local",
        "extra_vars": {"lines": 3000},
    }
    stock = partial(terminal, "-i", "one,", "-c", "local", "-elines=3000", SAMPLES / "chatter.yml")
    compare(server, rounds(3), stock, {"chatter.yml with 3,000 lines": ours})


def wide_fleet(server):
    inventory, playbook = server.folder / "wide.ini", server.folder / "light.yml"
    inventory.write_text("web[0001:1000] ansible_connection=local\n")
    tasks = "[{set_fact: {port: 80}}, {debug: {var: port}}, {assert: {that: port == 80}}]"
    playbook.write_text(f"- {{hosts: all, gather_facts: false, tasks: {tasks}}}\n")
    ours = {"plays": playbook.read_text(), "inventory_text": inventory.read_text()}
    stock = partial(terminal_for(server), "ansible-playbook", "-i", inventory, playbook)
    compare(server, rounds(3), stock, {"three light tasks on 1,000 hosts": ours})
