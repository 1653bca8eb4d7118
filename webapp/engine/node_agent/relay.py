"""Sending one job's event file to the server. The file stays until the server has settled the run,
so whatever the broker loses is sent again."""

import os
import time
from collections.abc import Iterator

from webapp.rundir.events import read_lines
from webapp.rundir.layout import RunDir

# The most that the broker holds for one run, however long the server is away.
_WINDOW_BYTES = 2 << 20
_RESEND_SECONDS = 3.0


class Relay:
    def __init__(self, directory: RunDir, stored: int | None = None) -> None:
        self.directory = directory
        self.is_settled = False
        """Whether the file has its `end`, and its worker has gone."""
        self.is_unwanted = False
        self._stored = self._sent = stored
        """None after a restart, until the server has said what it has."""
        self._moved_at = time.monotonic()

    def note_stored(self, size: int) -> None:
        if size != self._stored:
            self._stored, self._moved_at = size, time.monotonic()
        is_stuck = time.monotonic() - self._moved_at > _RESEND_SECONDS
        if self._sent is None or self._sent < size or is_stuck:
            self._sent, self._moved_at = size, time.monotonic()

    def unsent(self) -> Iterator[tuple[int, bytes]]:
        """Yield offsets and lines. Each counts as sent once the next is asked for."""
        if self._sent is None or self._stored is None or self.is_unwanted:
            return
        descriptor = os.open(self.directory.events, os.O_RDONLY)
        try:
            while self._sent - self._stored < _WINDOW_BYTES:
                if not (lines := read_lines(descriptor, self._sent)):
                    return
                data = b"\n".join([*lines, b""])
                yield self._sent, data
                if self._sent == self._stored:
                    self._moved_at = time.monotonic()
                self._sent += len(data)
        finally:
            os.close(descriptor)
