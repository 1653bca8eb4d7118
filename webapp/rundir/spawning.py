"""Starting one of playdeck's modules in a fresh interpreter, and talking to it."""

import json
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = str(Path(__file__).parents[2])
_LENGTH_BYTES = 8


def python_command(module: str, *arguments: str) -> list[str]:
    """The command that calls `module.main()`, whether playdeck is installed or only cloned."""
    # -P keeps the working directory, which may be a user's project, off the import path.
    # Importing makes no garbage, so the collector need not look at modules, then or later.
    code = (
        f"import gc, sys; sys.path.append({ROOT!r}); gc.disable(); "
        f"from {module} import main; gc.freeze(); gc.enable(); main()"
    )
    return [sys.executable, "-P", "-c", code, *arguments]


def send_message(channel: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    data = json.dumps(message).encode()
    socket.send_fds(channel, [len(data).to_bytes(_LENGTH_BYTES)], descriptors)
    channel.sendall(data)


def receive_message(channel: socket.socket) -> tuple[Any, list[int]]:
    """Wait for a message and its descriptors. Raises EOFError once the other side has gone."""
    try:
        length, descriptors, _, _ = socket.recv_fds(channel, _LENGTH_BYTES, 4)
        size = int.from_bytes(length)
        data = bytearray()
        while len(data) < size and (chunk := channel.recv(size - len(data))):
            data += chunk
    except ConnectionError as error:
        raise EOFError from error
    if not length or len(data) < size:
        raise EOFError
    return json.loads(data), descriptors
