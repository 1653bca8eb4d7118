"""The fork servers of one machine: starting them, choosing one for a run, and ending them."""

import os
import socket
import subprocess
import time
from contextlib import suppress

from webapp.common.spawning import python_command
from webapp.worker import ansible_config
from webapp.worker.forking import UNFIT
from webapp.worker.forking.specification import OWN_FOLDER, Specification
from webapp.worker.scratch import Scratch

_PAUSE_AFTER_DEATH = 5.0


class _ForkServer:
    def __init__(self, wanted: Specification) -> None:
        self.used_at = time.monotonic()
        self._scratch = Scratch.create()
        config = self._scratch.path / ansible_config.NAME
        env = {k: v.replace(OWN_FOLDER, str(self._scratch.path)) for k, v in wanted.env.items()}
        env["ANSIBLE_CONFIG"] = str(config)
        if ansible_config.names_option(wanted.config, "log_path") or env.get("ANSIBLE_LOG_PATH"):
            env["ANSIBLE_LOG_PATH"] = str(self._scratch.path / "log")  # A run opens its own.
        self.channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.channel.setblocking(False)
        try:
            config.write_text(wanted.config, errors="surrogateescape")
            self._process = subprocess.Popen(
                python_command("webapp.worker.inside.fork_server", python=wanted.python),
                env=env,
                cwd=self._scratch.path,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except OSError:
            self.channel.close()
            self._scratch.remove()
            raise
        finally:
            theirs.close()

    def end(self) -> None:
        """The runs that it has forked go on. Those that wait for it start cold."""
        self._process.kill()
        self._process.wait()
        self.channel.close()
        self._scratch.remove()


class Pool:
    def __init__(self, most: int, idle_seconds: float) -> None:
        self._most = most
        self._idle_seconds = idle_seconds
        self._servers: dict[str, _ForkServer] = {}
        """By their specification's key, with the last one used at the end."""
        self._paused_until: dict[str, float] = {}

    @property
    def channels(self) -> list[socket.socket]:
        """Each becomes readable when its fork server has ended."""
        return [each.channel for each in self._servers.values()]

    def prepare(self, wanted: Specification) -> _ForkServer | None:
        if wanted.key in self._paused_until:
            return None
        if not (server := self._servers.pop(wanted.key, None)):
            if len(self._servers) >= self._most:
                self._servers.pop(next(iter(self._servers))).end()
            try:
                server = _ForkServer(wanted)
            except OSError:
                return None
        server.used_at = time.monotonic()
        self._servers[wanted.key] = server
        return server

    def ask_for_fork(self, wanted: Specification, descriptors: list[int]) -> None:
        """If no fork server takes them, their other ends read as closed."""
        if server := self.prepare(wanted):
            with suppress(OSError):
                socket.send_fds(server.channel, [b"."], descriptors)
        for descriptor in descriptors:
            os.close(descriptor)

    def tidy(self, ended: list[socket.socket]) -> float | None:
        """Drop the dead and the idle. Return the seconds until there may be more to do."""
        now = time.monotonic()
        for key, server in list(self._servers.items()):
            if server.channel in ended:
                self._paused_until[key] = now + self._pause_after(server)
                self._servers.pop(key).end()
        # The last one stays, so that the first run after a quiet night is quick too.
        for key, server in list(self._servers.items())[:-1]:
            if now >= server.used_at + self._idle_seconds:
                self._servers.pop(key).end()
        self._paused_until = {
            key: until for key, until in self._paused_until.items() if until > now
        }
        times = [each.used_at + self._idle_seconds for each in list(self._servers.values())[:-1]]
        return min((each - now for each in (*times, *self._paused_until.values())), default=None)

    def end(self) -> None:
        for server in self._servers.values():
            server.end()

    def _pause_after(self, server: _ForkServer) -> float:
        # With unread requests, the first read fails before its last words can be read.
        for _ in range(2):
            with suppress(OSError):
                if server.channel.recv(len(UNFIT)) == UNFIT:
                    return self._idle_seconds
        return _PAUSE_AFTER_DEATH
