"""Import Ansible ahead of time, then take over from the stand-in that ansible-runner starts."""

import gc
import importlib
import os
import select
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from webapp.worker import scratch as scratch_folder
from webapp.worker.inside.launcher import launch
from webapp.worker.scratch import Scratch

# What a run would import later, some of it again in every fork. Plugins are left to Ansible's
# loader, since a project may bring its own of the same name.
_MODULES = (
    "webapp.worker.inside.playbook",
    "ansible.executor.module_common",
    "ansible.plugins.action",
    "ansible.plugins.become",
    "ansible.plugins.connection",
    "ansible.plugins.inventory",
    "ansible.plugins.shell",
    "ansible.plugins.strategy",
    "ansible.utils.encrypt",
    "multiprocessing.popen_fork",
    "multiprocessing.shared_memory",
    "multiprocessing.synchronize",
    "pty",
    "tomllib",
    "xml.dom.minidom",
    "xml.etree.ElementTree",
)


def main() -> NoReturn:
    listener = socket.socket(fileno=int(sys.argv.pop()))
    gc.disable()  # Importing makes no garbage. `launch` turns the collector on again.
    for module in _MODULES:
        with suppress(ImportError):
            importlib.import_module(module)

    if listener not in select.select([listener, sys.stdin], [], [])[0]:
        Scratch(Path(os.environ[scratch_folder.VARIABLE])).remove()
        os._exit(0)
    stand_in, _ = listener.accept()
    listener.close()
    # A fork that held this open would hide our own death from the stand-in.
    os.register_at_fork(after_in_child=stand_in.close)
    _, (terminal,), _, _ = socket.recv_fds(stand_in, 1, 1)
    with stand_in.makefile("rb") as stream:
        arguments = stream.read().decode().split("\0")
    for standard_stream in (0, 1, 2):
        os.dup2(terminal, standard_stream)
    os.close(terminal)
    launch(arguments)
