"""Sending JSON and open files between two of playdeck's processes."""

import json
import socket
from collections.abc import Sequence
from typing import Any

_LENGTH_BYTES = 8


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
