"""Unpacking archives, always through one of the standard library's filters."""

import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 11, 4):
    import tarfile
else:  # Debian 12's Python lacks the filters.
    from backports import tarfile

__all__ = ["tarfile", "unpack_own", "unpack_sent"]


def unpack_own(source: Path, folder: Path) -> None:
    """A backup or a bundle. Nothing is written outside the folder, though a link may lead there."""

    def keep(member: tarfile.TarInfo, top: str) -> tarfile.TarInfo | None:
        if member.isdev():
            return None
        if not member.issym():
            return tarfile.data_filter(member, top)
        link = tarfile.data_filter(member.replace(linkname="."), top)
        return link and link.replace(linkname=member.linkname)

    with tarfile.open(source) as archive:
        archive.extractall(folder, filter=keep)


def unpack_sent(packed: IO[bytes], folder: Path) -> None:
    """A `.git` could make git run a program, and requirements are fetched outside the sandbox."""

    def keep(member: tarfile.TarInfo, top: str) -> tarfile.TarInfo | None:
        return None if ".git" in member.name.split("/") else tarfile.data_filter(member, top)

    with tarfile.open(fileobj=packed, mode="r:gz") as archive:
        archive.extractall(folder, filter=keep)
