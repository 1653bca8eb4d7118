"""Warnings for a run's log, from processes that cannot write to it, such as the run's `ssh`."""

import hashlib
import os
import shlex
from contextlib import suppress
from pathlib import Path

from webapp.worker.scratch import Scratch

_FOLDER = "notices"


def leave(scratch: Scratch, text: str) -> None:
    """However many processes leave the same text, there is one notice."""
    draft = scratch.path / f".notice-{os.getpid()}"
    draft.write_text(text, errors="replace")
    draft.replace(_file_for(scratch, text))


def leaving_command(scratch: Scratch, text: str) -> str:
    """`leave`, for a shell script."""
    file, draft = _file_for(scratch, text), f"{scratch.path}/.notice-$$"
    return f"[ -e {file} ] || {{ printf %s {shlex.quote(text)} >{draft} && mv {draft} {file}; }}"


def _file_for(scratch: Scratch, text: str) -> Path:
    (scratch.path / _FOLDER).mkdir(exist_ok=True)
    return scratch.path / _FOLDER / hashlib.sha256(os.fsencode(text)).hexdigest()


class Reader:
    def __init__(self, scratch: Scratch) -> None:
        self._folder = scratch.path / _FOLDER
        self._read: set[str] = set()

    def take_new(self) -> list[str]:
        names: set[str] = set()
        with suppress(FileNotFoundError):
            names = set(os.listdir(self._folder)) - self._read
        self._read |= names
        return sorted((self._folder / name).read_text() for name in names)
