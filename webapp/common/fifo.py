"""Named pipes, through which one process wakes another. What they carry never touches the disk."""

import os
from contextlib import suppress
from pathlib import Path


def listen(path: Path) -> int:
    """Open the pipe for reading, making it if it is missing."""
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    # Also open for writing, so that it never reads as closed between writers.
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def drain(descriptor: int) -> bytes:
    chunks = []
    with suppress(BlockingIOError):
        while True:
            chunks.append(os.read(descriptor, 1 << 16))
    return b"".join(chunks)


def send(path: Path, data: bytes = b"") -> bool:
    """Write without waiting. False if no process listens."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # A full pipe means that its reader has been woken already.
        with suppress(BlockingIOError):
            os.write(descriptor, data)
    except BrokenPipeError:
        return False
    finally:
        os.close(descriptor)
    return True
