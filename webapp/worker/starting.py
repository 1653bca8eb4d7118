"""Starting a worker's process, and giving it its job."""

import os
import socket
import subprocess
from contextlib import suppress

from webapp.common.sockets import send_message
from webapp.common.spawning import python_command
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.forking.specification import code_version

_HANDOVER_SECONDS = 20


class WorkerStarter:
    """Forks detached workers. With `most_fork_servers` at 0, it starts each one afresh."""

    def __init__(
        self, most_fork_servers: int = 0, idle_seconds: float = 0, usual: Job | None = None
    ) -> None:
        """A fork server is kept ready for jobs like `usual`, which must hold no secret."""
        arguments = [str(most_fork_servers), str(idle_seconds), (usual or Job("")).to_json()]
        self._arguments = arguments if most_fork_servers else None
        self._children: list[subprocess.Popen[bytes]] = []
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._code_version = ""
        with suppress(OSError):
            self._keep_server()

    def start(self, directory: RunDir, job: Job, lock: int) -> socket.socket:
        """`lock` is a descriptor that holds the run's lock. The worker gets a copy of it.

        The socket turns readable when the worker has news or has exited. A worker that does not
        get its whole job exits, and its run is then found unstarted.
        """
        channel = self._forked_worker() or self._spawn("webapp.worker.main")[1]
        message = {"directory": str(directory.path), "job": job.to_json()}
        try:
            send_message(channel, message, [lock])
        except OSError:
            with suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)
        return channel

    def close(self) -> None:
        """Wait until the processes that this has started have exited."""
        if self._server:
            self._server[1].close()
        for child in self._children:
            child.wait()

    def collect_exited(self) -> None:
        self._children = [child for child in self._children if child.poll() is None]

    def _forked_worker(self) -> socket.socket | None:
        self._keep_server()
        if self._server is None:
            return None
        channel, theirs = socket.socketpair()
        channel.settimeout(_HANDOVER_SECONDS)
        with suppress(OSError):
            with theirs:
                send_message(self._server[1], None, [theirs.fileno()])
            if channel.recv(1):
                return channel
        channel.close()
        self._server[0].kill()
        return None

    def _keep_server(self) -> None:
        if self._arguments is None:
            return
        version = code_version()
        if self._server and (self._server[0].poll() is not None or version != self._code_version):
            self._server[1].close()
            self._server = None
        if self._server is None:
            self._server = self._spawn("webapp.worker.worker_server", *self._arguments)
            self._code_version = version

    def _spawn(self, module: str, *arguments: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
        channel, theirs = socket.socketpair()
        channel.settimeout(_HANDOVER_SECONDS)
        with theirs:
            process = subprocess.Popen(
                python_command(module, *arguments),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={k: v for k, v in os.environ.items() if not k.startswith("PLAYDECK_")},
                start_new_session=True,
            )
        self._children.append(process)
        return process, channel
