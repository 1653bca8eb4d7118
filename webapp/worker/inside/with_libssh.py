"""Making libssh follow playdeck's host key policy, and log in with a key in the run's agent."""

import base64
import os
import signal
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from webapp.rundir.job import Job
from webapp.worker import certificates
from webapp.worker.host_keys import advice_for
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import assign
from webapp.worker.inside.library_login import (
    ansibles_connection,
    as_agents_key,
    known_hosts_for,
    known_hosts_name,
)
from webapp.worker.scratch import Scratch

_VARIABLE = "SSH_AUTH_SOCK"
_LIST_KEYS, _LIST_OF_KEYS = b"\x0b", b"\x0c"
_LENGTH = struct.Struct(">I")


def adapt(job: Job, scratch: Scratch) -> None:
    from pylibsshext import session
    from pylibsshext.errors import LibsshSessionException

    class Learn:
        def missing_host_key(self, own: Any, host: str, user: str, *details: str) -> None:
            # The library also calls this for a changed key.
            if not details[-1].startswith("Host is unknown"):
                raise LibsshSessionException(advice_for(known_hosts_name(host, own.port), job))
            own.hostkey_auto_add(user)

    class Session(session.Session):
        known_hosts: str | None = None
        key_file: Path | None = None

        def set_missing_host_key_policy(self, policy: Any) -> None:
            if connection := ansibles_connection(policy):
                self.known_hosts = known_hosts_for(connection, job)
                self.key_file = as_agents_key(connection._play_context.private_key_file, scratch)
            super().set_missing_host_key_policy(Learn() if self.known_hosts else policy)

        def connect(self, **options: Any) -> None:
            if self.known_hosts:
                options["knownhosts"] = self.known_hosts.replace("%", "%%")
            if self.key_file:
                options["look_for_keys"] = False
            super().connect(**options)

        def verify_knownhost(self) -> Any:
            if self.known_hosts:
                # Again, since libssh has read the account's ssh configuration meanwhile.
                self.set_ssh_options("knownhosts", self.known_hosts)
            return super().verify_knownhost()

        def authenticate_specific_pubkey(self, *key_and_passphrase: Any) -> Any:
            if self.key_file:
                with _one_key_agent(self.key_file, scratch):
                    return self.authenticate_pubkey()
            return super().authenticate_specific_pubkey(*key_and_passphrase)

    assign(Change.LIBSSH, Session)


@contextmanager
def _one_key_agent(key_file: Path, scratch: Scratch) -> Iterator[None]:
    """Meanwhile, it is this process's agent. It takes one connection."""
    address = scratch.path / f"agent-{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen()
        # Not a thread: libssh holds Python's lock while it waits for the answer.
        if (relay := os.fork()) == 0:
            try:
                _relay(listener, _listing(key_file), scratch)
            finally:
                os._exit(0)
    os.environ[_VARIABLE] = str(address)
    try:
        yield
    finally:
        os.environ[_VARIABLE] = str(scratch.agent)
        os.kill(relay, signal.SIGKILL)
        os.waitpid(relay, 0)
        address.unlink()


def _listing(key_file: Path) -> bytes:
    files = [each for each in (certificates.file_beside(key_file), key_file) if each.exists()]
    keys = [base64.b64decode(each.read_text().split()[1]) for each in files]
    no_comment = _framed(b"")
    return _LIST_OF_KEYS + _LENGTH.pack(len(keys)) + b"".join(_framed(k) + no_comment for k in keys)


def _relay(listener: socket.socket, listing: bytes, scratch: Scratch) -> None:
    client, agent = listener.accept()[0], socket.socket(socket.AF_UNIX)
    agent.connect(str(scratch.agent))
    requests, answers = client.makefile("rb"), agent.makefile("rb")
    while request := _read(requests):
        if request == _LIST_KEYS:
            client.sendall(_framed(listing))
        else:
            agent.sendall(_framed(request))
            client.sendall(_framed(_read(answers)))


def _framed(message: bytes) -> bytes:
    return _LENGTH.pack(len(message)) + message


def _read(stream: BinaryIO) -> bytes:
    return stream.read(int.from_bytes(stream.read(_LENGTH.size), "big"))
