"""playdeck against the terminal, in alternation, on an idle server."""

import tempfile
from functools import partial
from pathlib import Path

import psutil

from benchmarks.measuring import (
    in_terminal,
    report_ratio,
    rounds,
    run_to_end,
    running_server,
    timed,
    wait_until_idle,
)
from tests.support.machine import SAMPLES, command_line
from tests.support.sshd import Sshd


def compare(server, count, baseline, ours):
    """`ours` maps each row's name to its request. The first round warms both sides, uncounted."""
    times = {name: [] for name in ours}
    theirs = []
    for _ in range(count + 1):
        wait_until_idle(server)
        theirs.append(timed(baseline))
        close_terminals_connections(server)
        for name, request in ours.items():
            wait_until_idle(server)
            times[name].append(timed(partial(run_to_end, server, forks=10, **request)))
    for name, mine in times.items():
        report_ratio(name, mine[1:], theirs[1:])


def close_terminals_connections(server):
    """playdeck logs in afresh for every run, so the terminal does too."""
    for process in psutil.process_iter():
        if command_line(process).startswith(f"ssh: {server.folder}/"):
            process.terminate()


def main():
    with running_server() as server, tempfile.TemporaryDirectory() as folder:
        hosts = [Sshd(Path(folder, str(number))).start() for number in range(10)]
        try:
            pings(server, hosts[0])
            playbooks(server, hosts, folder)
        finally:
            for host in hosts:
                host.stop()


def terminal_for(server):
    ssh = f"-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={server.folder}/known_hosts"
    env = {"ANSIBLE_SSH_COMMON_ARGS": ssh, "ANSIBLE_SSH_CONTROL_PATH_DIR": f"{server.folder}/cp"}
    return partial(in_terminal, server, env=env)


def pings(server, host):
    terminal = terminal_for(server)
    inventory = server.folder / "one.ini"
    inventory.write_text(host.ini_line("web1"))
    project = server.instance / "projects" / "default"
    for in_project in (False, True):
        where = {"project": "default"} if in_project else {}
        suffix = ", in a project with an ansible.cfg" if in_project else ""
        if in_project:
            (project / "ansible.cfg").write_text("[defaults]\ntimeout = 20\n")
        ping = partial(terminal, "ansible", "-m", "ping", cwd=project if in_project else None)
        local = {"module": "ping", "hosts": "localhost"} | where
        remote = local | {"hosts": "web1", "inventory_text": inventory.read_text()}
        compare(server, rounds(7), partial(ping, "localhost"), {f"ping localhost{suffix}": local})
        ping_remote = partial(ping, "-i", inventory, "web1")
        compare(server, rounds(7), ping_remote, {f"ping one SSH host{suffix}": remote})


def playbooks(server, hosts, folder):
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
    deploy = {"plays": playbook.read_text(), "inventory_text": inventory.read_text()}
    compare(
        server,
        rounds(3),
        partial(terminal, "-i", inventory, playbook),
        {
            "deploy.yml on 10 SSH hosts": deploy,
            "the same with Mitogen": deploy | {"strategy": "mitogen"},
        },
    )
    chatter = {
        "plays": (SAMPLES / "chatter.yml").read_text(),
        "inventory_text": "one ansible_connection=local",
        "extra_vars": {"lines": 3000},
    }
    stock = partial(terminal, "-i", "one,", "-c", "local", "-elines=3000", SAMPLES / "chatter.yml")
    compare(server, rounds(3), stock, {"chatter.yml with 3,000 lines": chatter})
