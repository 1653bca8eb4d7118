"""Unpacking our own archives: a backup, or a project's bundle."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path


def unpack_archive(source: Path, folder: Path) -> None:
    """Nothing is written outside the folder, though a project's links may point elsewhere."""
    with tarfile.open(source) as archive:
        # Debian's Python 3.11 has none of tarfile's filters, so the checks are ours on any version.
        archive.extraction_filter = lambda member, _folder: member
        archive.extractall(folder, _as_our_own(archive, folder.resolve()))


def _as_our_own(archive: tarfile.TarFile, folder: Path) -> Iterator[tarfile.TarInfo]:
    """Lazy, because where a path leads depends on the links unpacked before it."""
    for member in archive:
        paths = [member.name, *([member.linkname] if member.islnk() else [])]
        if not all(Path(os.path.realpath(folder / each)).is_relative_to(folder) for each in paths):
            raise tarfile.ReadError(f"{member.name!r} leads outside the folder")
        if not member.isdev():
            member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
            member.mode = (member.mode & 0o755) | (0o700 if member.isdir() else 0)
            yield member
