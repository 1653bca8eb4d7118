"""Sending one job's events and files to the server. They stay until the server has settled the
run, so whatever the broker loses is sent again."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from webapp.rundir.events import read_lines
from webapp.rundir.layout import RunDir

# The most that the broker holds for one run, however long the server is away.
_WINDOW_BYTES = 2 << 20
_RESEND_SECONDS = 3.0


class LineRelay:
    def __init__(self, path: Path, stored: int | None) -> None:
        self._path = path
        self._stored = self._sent = stored
        """None after a restart, until the server has said what it has."""
        self._moved_at = time.monotonic()

    @property
    def is_under_way(self) -> bool:
        return self._path.exists() and self._path.stat().st_size != self._stored

    def note_stored(self, size: int) -> None:
        if size != self._stored:
            self._stored, self._moved_at = size, time.monotonic()
        is_stuck = time.monotonic() - self._moved_at > _RESEND_SECONDS
        if self._sent is None or self._sent < size or is_stuck:
            self._sent, self._moved_at = size, time.monotonic()

    def unsent(self) -> Iterator[tuple[int, bytes]]:
        """Yield offsets and lines. Each counts as sent once the next is asked for."""
        if self._sent is None or self._stored is None or not self.is_under_way:
            return
        descriptor = os.open(self._path, os.O_RDONLY)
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


class Relay(LineRelay):
    """The position in the events, and in the files beside them."""

    def __init__(self, directory: RunDir, stored: int | None = None) -> None:
        super().__init__(directory.events, stored)
        self.directory = directory
        self.files = LineRelay(directory.file_pack, None)
        self.is_settled = False
        """Whether the file has its `end`, and its worker has gone."""
        self.is_unwanted = False

    def unsent(self) -> Iterator[tuple[int, bytes]]:
        for batch in super().unsent():
            # Asked after reading: if these lines have the `end`, the pack is there by now.
            if self.is_unwanted or self.files.is_under_way:
                return
            yield batch
