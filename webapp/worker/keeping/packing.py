"""Writing the pack of a run's files, within its limits, with a note of each that is left out."""

import codecs
import json
import os
import tempfile
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from webapp.common.masker import Masker
from webapp.rundir import file_pack
from webapp.rundir.file_pack import PART_BYTES
from webapp.rundir.job import Job
from webapp.worker.keeping.bounds import Bounds, NotKept
from webapp.worker.keeping.searching import Search, is_packed

_MOST_NOTES = 100
_MOST_IN_MEMORY = 8 << 20
_LONGEST_PATH = 1000  # Escaped, it still fits in a request's first line.


class Packer:
    def __init__(self, pack: BinaryIO, job: Job, bounds: Bounds, masker: Masker) -> None:
        self._pack, self._job, self._bounds, self._masker = pack, job, bounds, masker
        self._room = job.max_kept_bytes
        self._search = Search(masker)
        self._numbers = count(1)
        self._paths: set[PurePosixPath] = set()
        self._folders: set[PurePosixPath] = set()
        self._notes: list[str] = []
        self._unnamed = 0

    def add(self, source: Path, name: str) -> None:
        name = self._masker.name(os.fsencode(name).decode(errors="backslashreplace"))
        try:
            file = self._bounds.open(source)
        except NotKept as cause:
            self.note(f"{name} {cause}")
        except OSError as error:
            self.note(f"{name} cannot be read: {error.strerror}")
        else:
            with file:
                size = os.fstat(file.fileno()).st_size
                if cause_of_refusal := self._why_not(name, size):
                    self.note(f"{name[:_LONGEST_PATH]} {cause_of_refusal}")
                else:
                    self._write(file, size, self._claim(name))

    def note(self, text: str) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes.append(text)
        else:
            self._unnamed += 1

    def finish(self) -> list[str]:
        """Return the notes."""
        notes = self._notes + ([f"and {self._unnamed} more"] if self._unnamed else [])
        self._pack.write(file_pack.left_out_line(notes))
        return notes

    def _why_not(self, name: str, size: int) -> str | None:
        job = self._job
        if len(self._paths) >= job.max_kept_files:
            return f"is past the {job.max_kept_files} files of a run (PLAYDECK_MAX_KEPT_FILES)"
        if size > self._room:
            limit = f"the {job.max_kept_bytes:,} of a run (PLAYDECK_MAX_KEPT_BYTES)"
            return f"has {size:,} bytes, and does not fit in {limit}"
        if len(name.encode()) > _LONGEST_PATH:
            return f"has a path of over {_LONGEST_PATH} bytes"
        return None

    def _claim(self, name: str) -> str:
        """Two folders are merged, and masking may make two names alike."""
        path, tries = PurePosixPath(name), count(2)
        while path in self._folders or not self._paths.isdisjoint((path, *path.parents)):
            path = PurePosixPath(f"({next(tries)}) {name}")
        self._paths.add(path)
        self._folders.update(path.parents)
        return str(path)

    def _write(self, file: BinaryIO, size: int, path: str) -> None:
        number, written = next(self._numbers), 0
        parts, is_text = masked_parts(file, size, self._masker)
        must_search = bool(self._masker.secrets) and not is_text
        # A copy is searched, since an async job could still be changing the file.
        with tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY) as copy:
            for part in filter(None, parts):
                self._pack.write(file_pack.part_line(number, part))
                written += len(part)
                if must_search:
                    copy.write(part)
            withheld = self._search.why_withheld(copy) if must_search else None
        self._pack.write(file_pack.entry_line(file_pack.Entry(number, path, written, withheld)))
        self._room -= size


def masked_parts(file: BinaryIO, size: int, masker: Masker) -> tuple[Iterator[bytes], bool]:
    """Of the first `size` bytes, since something may still be writing. Also whether it is text."""
    parts = (file.read(min(PART_BYTES, size - start)) for start in range(0, size, PART_BYTES))
    first = next(parts, b"")
    whole = chain([first], parts)
    # Either way, what is not a character comes back as the bytes that it was.
    if size % 2 == 0 and json.detect_encoding(first) == "utf-16":
        # With its byte order named, the mark passes through as a character.
        encoding, errors = "utf-16-le" if first[0] == 0xFF else "utf-16-be", "surrogatepass"
    elif b"\0" not in first and not is_packed(first):
        encoding, errors = "utf-8", "surrogateescape"
    else:
        return whole, False
    texts = masker.pieces(codecs.iterdecode(whole, encoding, errors))
    return (text.encode(encoding, errors) for text in texts), True
