"""Timing the same work in a terminal and in playdeck, in alternation, on an idle server."""

from functools import partial

import psutil

from benchmarks.measuring import in_terminal, report_ratio, run_to_end, timed, wait_until_idle
from tests.support.machine import command_line


def compare(server, count, baseline, ours):
    """`ours` maps each row's name to its request. The first round warms both sides, uncounted."""
    times = {name: [] for name in ours}
    theirs = []
    for _ in range(count + 1):
        wait_until_idle(server)
        theirs.append(timed(baseline))
        _close_terminals_connections(server)
        for name, request in ours.items():
            wait_until_idle(server)
            times[name].append(timed(partial(run_to_end, server, forks=10, **request)))
    for name, mine in times.items():
        report_ratio(name, mine[1:], theirs[1:])


def terminal_for(server):
    ssh = f"-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={server.folder}/known_hosts"
    env = {"ANSIBLE_SSH_COMMON_ARGS": ssh, "ANSIBLE_SSH_CONTROL_PATH_DIR": f"{server.folder}/cp"}
    return partial(in_terminal, server, env=env)


def _close_terminals_connections(server):
    """playdeck logs in afresh for every run, so the terminal does too."""
    for process in psutil.process_iter():
        if command_line(process).startswith(f"ssh: {server.folder}/"):
            process.terminate()
