"""A process that has loaded Ansible for one configuration, and forks a fresh one for each run.

It forks a *keeper*, which forks Ansible and then only adopts the run's orphans, so that the worker
can find them all. Neither needs this process afterwards.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from webapp.common import own_process
from webapp.common.sockets import receive_message, send_message
from webapp.common.spawning import python_command
from webapp.worker import scratch as scratch_folder
from webapp.worker.forking import UNFIT, joining
from webapp.worker.inside.launcher import launch
from webapp.worker.scratch import Scratch


def main() -> None:
    """Standard input is a socket. Each request on it brings two of a worker's."""
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    own_process.set_name("playdeck-forks")
    is_fit = _load()
    os.chdir("/")
    Scratch(Path(os.environ[scratch_folder.VARIABLE])).remove()
    if not is_fit:
        requests.send(UNFIT)
        os._exit(1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        if os.fork() == 0:
            try:
                requests.close()
                _keep(*(socket.socket(fileno=each) for each in descriptors))
            finally:
                os._exit(1)
        for each in descriptors:
            os.close(each)
    os._exit(0)


def _load() -> bool:
    """False if Ansible has anything to say as it loads, which a run's log would then lack."""
    printed, terminal = os.openpty()  # Ansible looks whether it has one, as every run does.
    os.dup2(terminal, 1)
    os.dup2(terminal, 2)
    sys.stdout, sys.stderr = (os.fdopen(each, "w", 1, closefd=False) for each in (1, 2))
    gc.disable()  # Importing makes no garbage. `launch` turns the collector on again.
    try:
        from webapp.worker.inside import preloading

        preloading.load()
    except BaseException:
        return False
    gc.freeze()
    has_spoken = bool(select.select([printed], [], [], 0)[0])
    for descriptor in (1, 2):
        os.dup2(0, descriptor)
    os.close(printed)
    os.close(terminal)
    return not has_spoken


def _keep(worker: socket.socket, listener: socket.socket) -> None:
    os.setsid()
    own_process.adopt_orphans()
    (folder, is_sandboxed), _ = receive_message(worker)
    scratch = Scratch(Path(folder))
    # A lost run's processes are found by this.
    own_process.rewrite_variable(scratch_folder.VARIABLE, str(scratch.path))
    if os.fork() == 0:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        own_process.set_name("ansible-playbook")
        _take_terminal(worker, listener, scratch, is_sandboxed)
    own_process.set_name("playdeck-keeper")
    listener.close()
    with suppress(OSError):
        send_message(worker, os.getpid())
        worker.recv(1)


def _take_terminal(
    worker: socket.socket, listener: socket.socket, scratch: Scratch, is_sandboxed: bool
) -> NoReturn:
    """Take over from the stand-in that ansible-runner starts."""
    from webapp.worker.inside import reset_after_fork

    if listener not in select.select([listener, worker], [], [])[0]:
        os._exit(0)
    stand_in, _ = listener.accept()
    listener.close()
    worker.close()
    _, (terminal,), _, _ = socket.recv_fds(stand_in, 1, 1)
    with stand_in.makefile("rb") as stream:
        arguments = os.fsdecode(stream.read()).split("\0")
    if is_sandboxed:
        try:
            joining.join_sandbox_of(stand_in)
        except OSError:
            stand_in.send(os.fsencode(python_command(launch.__module__)[-1]))
            os._exit(0)
    # A fork that held this open would hide our own death from the stand-in.
    os.register_at_fork(after_in_child=stand_in.close)
    for standard_stream in (0, 1, 2):
        os.dup2(terminal, standard_stream)
    os.close(terminal)
    launch(arguments, scratch, reset_after_fork.renew)
