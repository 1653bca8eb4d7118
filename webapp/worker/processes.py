"""Finding and ending a run's processes.

Ansible's forks start their own sessions, so signalling a process group would miss them.
"""

import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from webapp.worker import scratch as scratch_folder
from webapp.worker.scratch import Scratch

GRACE_SECONDS = 1.0
_KILL_SECONDS = 5.0
_keeper: tuple[psutil.Process, Scratch] | None = None


def take_on(keeper: int, scratch: Scratch) -> None:
    """Count a forked Ansible's processes as descendants. `keeper` adopts their orphans."""
    global _keeper
    with suppress(psutil.Error):
        _keeper = psutil.Process(keeper), scratch


def stop_descendants() -> None:
    """Ask every descendant to end, and kill those that do not."""
    _signal(_descendants(), signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while _descendants() and time.monotonic() < deadline:
        time.sleep(0.02)
    kill_descendants()


def kill_descendants() -> None:
    _kill_all(_descendants)


def close_connections(scratch: Scratch) -> None:
    """End the run's SSH masters. Other descendants may be async jobs, which must go on."""
    if any(path.is_socket() for path in scratch.connections.rglob("*")):
        folder = str(scratch.connections)
        _signal((each for each in _descendants() if _names(each, folder)), signal.SIGTERM)


def kill_leftovers(scratch: Scratch) -> None:
    """Kill what a dead worker left running."""
    _kill_all(lambda: _marked(scratch))


class OrphanReaper:
    """Collects adopted processes that have exited, without taking a child from its owner."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def sweep(self) -> None:
        children = psutil.Process().children()
        exited = {each.pid for each in children} - {each.pid for each in _living(children)}
        for pid in exited & self._seen:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        self._seen = exited


def _descendants() -> list[psutil.Process]:
    found = _below(psutil.Process())
    if _keeper is None:
        return found
    keeper, scratch = _keeper
    forked = _below(keeper)
    return list({*found, *(forked if _living([keeper]) else _marked(scratch))})


def _marked(scratch: Scratch) -> list[psutil.Process]:
    """A run's processes, when nothing is left of the parent that they have in common."""
    folder = str(scratch.path)

    def is_marked(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            # An SSH master overwrites its environment, and only root may read an agent's.
            if process.name() in ("ssh", "ssh-agent") and _names(process, folder + "/"):
                return True
            return process.environ().get(scratch_folder.VARIABLE) == folder
        return False

    marked = [each for each in psutil.process_iter() if is_marked(each)]
    return _living({*marked, *(child for each in marked for child in _below(each))})


def _below(parent: psutil.Process) -> list[psutil.Process]:
    try:
        return _living(parent.children(recursive=True))
    except psutil.Error:
        return []


def _living(candidates: Iterable[psutil.Process]) -> list[psutil.Process]:
    living = []
    for process in candidates:
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def _names(process: psutil.Process, text: str) -> bool:
    with suppress(psutil.Error):
        return any(text in argument for argument in process.cmdline())
    return False


def _signal(targets: Iterable[psutil.Process], number: signal.Signals) -> int:
    """Return how many got the signal. A process that became root cannot."""
    reached = 0
    for process in targets:
        with suppress(psutil.Error):
            process.send_signal(number)
            reached += 1
    return reached


def _kill_all(find: Callable[[], list[psutil.Process]]) -> None:
    # Look again after each round: one of them may have forked meanwhile.
    deadline = time.monotonic() + _KILL_SECONDS
    while _signal(find(), signal.SIGKILL) and time.monotonic() < deadline:
        time.sleep(0.01)
