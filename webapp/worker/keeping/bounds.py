"""The folders that a kept file may come from. The worker can read more than a sandboxed run can."""

import os
import stat
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from webapp.worker.projects.bundle import is_instance


class NotKept(Exception):
    """Its text goes on from the file's name."""


class Bounds:
    def __init__(self, folders: Iterable[Path]) -> None:
        """Made before the run, which may put a link in a folder's place."""
        self._roots = [Path(os.path.realpath(each)) for each in folders]

    def holds(self, real: Path) -> bool:
        # A project's folder may have the server's own data in it, and that the run's directory.
        way_up = takewhile(lambda each: each not in self._roots, (real, *real.parents))
        return any(map(real.is_relative_to, self._roots)) and not any(map(is_instance, way_up))

    def open(self, path: Path) -> BinaryIO:
        """It judges what it has got hold of, since an async job could still be changing links."""
        handle = os.open(path, os.O_PATH)
        try:
            held = f"/proc/self/fd/{handle}"
            if not self.holds(Path(os.readlink(held))):
                raise NotKept("leads out of the run's folders")
            if stat.S_ISDIR(mode := os.fstat(handle).st_mode):
                raise NotKept("is a folder that cannot be read")
            if not stat.S_ISREG(mode):
                raise NotKept("is not a regular file")
            return open(held, "rb")
        finally:
            os.close(handle)
