"""What the benchmarks share."""

import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.client import parse_events
from tests.support.git import write_files
from tests.support.machine import BIN
from tests.support.server import Server
from tests.support.waiting import wait_for


def rounds(default):
    return int(os.environ.get("ROUNDS") or default)


@contextmanager
def running_server(**settings):
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        # Only the tests need paramiko. Where it is installed, the terminal imports it in every run.
        hiding = write_files(Path(folder, "hiding"), {"paramiko.py": "raise ImportError\n"})
        server = Server(Path(folder), env={"PYTHONPATH": str(hiding)}, **settings)
        try:
            yield server.up()
        finally:
            server.destroy()


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def megabytes(processes):
    """PSS, which splits shared pages between the processes that share them."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def peak_megabytes(processes):
    """The most memory that the largest of them has ever held."""
    peaks = [0]
    for process in processes:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]))
    return max(peaks) * 1024 / 1e6


def wait_until_idle(server):
    """Until its fork servers have loaded, so that they take no core from what is measured next."""

    def is_idle():
        before = cpu_seconds(server.processes())
        time.sleep(0.3)
        return cpu_seconds(server.processes()) - before < 0.03

    wait_for(is_idle, "the server to be idle")


def run_to_end(server, **request):
    """From sending the request to the `end` event."""
    with server.stream("POST", "/runs?follow=events", json=request) as response:
        *_, end = parse_events(response.raise_for_status().iter_lines())
    assert end["status"] == "successful", end


def in_terminal(server, program, *arguments, cwd=None, env=None):
    """Stock Ansible from the server's own environment, with the server's forks."""
    command = [BIN / program, "--forks", "10", *map(str, arguments)]
    done = subprocess.run(
        command,
        env=server.env | (env or {}),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-2000:]


def spread(values, digits=2):
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def report(work, figure):
    print(f"| {work} | {figure} |", flush=True)


def report_ratio(work, ours, theirs):
    """Each of our times is divided by the baseline's time from the same round."""
    ratios = [mine / baseline for mine, baseline in zip(ours, theirs, strict=True)]
    times = f"{statistics.median(ours):.3g} s against {statistics.median(theirs):.3g} s"
    report(work, f"{spread(ratios)}; {times}; {len(ratios)} rounds")
