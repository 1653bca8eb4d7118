"""A worker's side of a fork: asking for one, and the command that gives it a terminal."""

import socket
import sys
from dataclasses import asdict

from webapp.common.sockets import receive_message, send_message
from webapp.worker import handover, processes
from webapp.worker.forking.specification import Specification
from webapp.worker.scratch import Scratch

# A fork server that has just been started is still loading.
_PATIENCE_SECONDS = 20


class ForkedAnsible:
    def __init__(self, worker_server: socket.socket, scratch: Scratch) -> None:
        self._worker_server = worker_server
        self._scratch = scratch
        self._keeper: socket.socket | None = None

    def command_for(self, wanted: Specification, is_sandboxed: bool) -> list[str] | None:
        """What ansible-runner starts in place of ansible-playbook. None if there is no fork."""
        keeper, theirs = socket.socketpair()
        keeper.settimeout(_PATIENCE_SECONDS)
        try:
            with theirs, socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(self._scratch.handover))
                listener.listen()
                send_message(keeper, [str(self._scratch.path), is_sandboxed])
                send_message(
                    self._worker_server, asdict(wanted), [theirs.fileno(), listener.fileno()]
                )
            pid, _ = receive_message(keeper)
        except (OSError, EOFError):
            keeper.close()
            return None
        self._keeper = keeper  # That process stays for as long as this is open.
        processes.take_on(pid, self._scratch)
        return [sys.executable, "-I", "-S", handover.__file__, str(self._scratch.handover)]
