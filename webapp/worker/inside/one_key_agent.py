"""A view of the run's agent that lists only one key.

libssh offers a host every key in the agent, and so would use up its tries or get in as another.
"""

import base64
import os
import signal
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from webapp.worker import certificates
from webapp.worker.scratch import Scratch

_VARIABLE = "SSH_AUTH_SOCK"
_LIST_KEYS, _LIST_OF_KEYS = b"\x0b", b"\x0c"
_LENGTH = struct.Struct(">I")


@contextmanager
def one_key_agent(key_file: Path, scratch: Scratch) -> Iterator[None]:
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
