"""Reading an uploaded archive to its end, to refuse what must not be unpacked."""

import gzip
import hashlib
import io
import os
import stat
import tempfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from webapp.common.archives import tarfile
from webapp.core.problems import Invalid

_GZIP = b"\x1f\x8b"
_PIECE_BYTES = 256 << 10
_HEADER_BYTES = 48 << 10
_LONGEST_PATH, _LONGEST_NAME = 1024, 255
_NO_ARCHIVE = "This is not a .tar.gz. Make one with `tar -czf tree.tar.gz -C FOLDER .`."
_DAMAGED = "The archive is cut short or damaged. Make it anew, and send it again."


@dataclass
class Contents:
    files: dict[str, str] = field(default_factory=dict)
    """By path, a digest of each."""
    links: dict[str, str] = field(default_factory=dict)
    folders: set[str] = field(default_factory=lambda: {""})
    size: int = 0

    def digest(self) -> str:
        """The same for the same files, whatever their order, times and owners."""
        parts = sorted(self.files.items()), sorted(self.links.items()), sorted(self.folders)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def may_have(self, path: str) -> bool:
        """What is behind a link shows only once it is unpacked."""
        is_linked = any(str(each) in self.links for each in (path, *Path(path).parents))
        return is_linked or path in self.files or path in self.folders or path == "."


def read_archive(data: bytes, most_bytes: int, most_entries: int) -> Contents:
    if not data.startswith(_GZIP):
        raise _refusal(_NO_ARCHIVE)
    reader = _Reader(most_bytes, most_entries)
    try:
        reader.read(_Inflated(data))
        _check_links(reader.contents.links)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise _refusal(_DAMAGED) from None
    except (tarfile.TarError, ValueError, LookupError, RecursionError):
        raise _refusal(_DAMAGED if reader.has_begun else _NO_ARCHIVE) from None
    if not reader.contents.files:
        raise _refusal("The archive has no files.")
    return reader.contents


class _Inflated:
    """Gives only as much as it is allowed to, since tarfile reads a header of any size whole."""

    def __init__(self, data: bytes) -> None:
        self._source = gzip.GzipFile(fileobj=io.BytesIO(data))
        self.position = self.end_of_content = 0
        self.allowed = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        piece = self._source.read(size)
        if content := piece.rstrip(b"\0"):
            self.end_of_content = self.position + len(content)
        self.position += len(piece)
        if self.position > self.allowed:
            raise _refusal("The archive has far more data than its entries account for.")
        return piece


class _Reader:
    def __init__(self, most_bytes: int, most_entries: int) -> None:
        self.contents = Contents()
        self.has_begun = False
        self._most_bytes, self._most_entries = most_bytes, most_entries
        self._entries = 0
        self._sizes: dict[str, int] = {}

    def read(self, source: _Inflated) -> None:
        with tarfile.open(fileobj=cast(IO[bytes], source), mode="r|") as archive:
            self.has_begun = True
            for member in archive:
                source.allowed = archive.offset + _HEADER_BYTES
                self._take(archive, member)
                if archive.offset > self._most_bytes + self._most_entries * 4 * tarfile.BLOCKSIZE:
                    raise self._too_large(member.name)
            end = archive.offset
        source.allowed += 4 * _PIECE_BYTES
        while source.read(_PIECE_BYTES):  # Only at its end does gzip check its sum.
            pass
        # tarfile takes a damaged or a missing header for the end.
        if source.end_of_content > end or source.position < end + tarfile.BLOCKSIZE:
            raise _refusal(_DAMAGED)

    def _take(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        found, path = self.contents, _plain_path(member.name)
        self._count()
        self._add_parents(path)
        if (
            path in found.files
            or path in found.links
            or (path in found.folders and not member.isdir())
        ):
            raise _refusal(f"{_shown(member.name)} is in the archive twice.")
        if member.isdir():
            found.folders.add(path)
        elif member.issym():
            found.links[path] = member.linkname
        elif member.islnk():
            if (original := os.path.normpath(member.linkname)) not in found.files:
                raise _refusal(f"The hard link {_shown(path)} leads outside the tree's files.")
            self._add_size(path, self._sizes[original])
            found.files[path] = found.files[original]
        elif member.isreg() and member.size >= 0 and (content := archive.extractfile(member)):
            self._add_size(path, member.size)
            digest = hashlib.sha256(b"x" if member.mode & stat.S_IXUSR else b"-")
            while piece := content.read(_PIECE_BYTES):
                digest.update(piece)
            found.files[path] = digest.hexdigest()
        else:
            kinds = "A tree has only files, folders and links."
            raise _refusal(f"{_shown(path)} is a device or another special file. {kinds}")

    def _add_parents(self, path: str) -> None:
        found = self.contents
        while (path := os.path.dirname(path)) not in found.folders:
            if path in found.files or path in found.links:
                raise _refusal(f"The archive has entries under {_shown(path)}, a link or a file.")
            found.folders.add(path)
            self._count()

    def _count(self) -> None:
        self._entries += 1
        if self._entries > self._most_entries:
            raise _refusal(
                f"The archive has more than {self._most_entries} files, folders and links "
                "(PLAYDECK_MAX_TREE_FILES)."
            )

    def _add_size(self, path: str, size: int) -> None:
        self._sizes[path] = size
        self.contents.size += size
        if self.contents.size > self._most_bytes:
            raise self._too_large(path)

    def _too_large(self, path: str) -> Invalid:
        return _refusal(
            f"With {_shown(path)}, the archive unpacks to more than {self._most_bytes} bytes "
            "(PLAYDECK_MAX_TREE_BYTES)."
        )


def _plain_path(name: str) -> str:
    # tarfile's filter would make an absolute path a relative one.
    if name.startswith("/") or ".." in name.split("/"):
        raise _refusal(f"The path {_shown(name)} leads outside the tree.")
    encoded = os.fsencode(name)
    longest_name = max(map(len, encoded.split(b"/")))
    if len(encoded) > _LONGEST_PATH or longest_name > _LONGEST_NAME or "\0" in name:
        raise _refusal(f"The path {_shown(name)} is too long, or no file can have it.")
    path = os.path.normpath(name)
    return "" if path == "." else path


def _check_links(links: dict[str, str]) -> None:
    """Where a link leads depends on the others, so all are made before the filter judges one."""
    if not links:
        return
    with tempfile.TemporaryDirectory(prefix="playdeck-links-") as folder:
        for path, target in links.items():
            if not 0 < len(os.fsencode(target)) <= _LONGEST_PATH or "\0" in target:
                raise _refusal(f"The link {_shown(path)} has a target that no link can have.")
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).symlink_to(target)
        for path, target in links.items():
            member = tarfile.TarInfo(path)
            member.type, member.linkname = tarfile.SYMTYPE, target
            try:
                tarfile.data_filter(member, folder)
            except tarfile.FilterError:
                message = f"The link {_shown(path)} leads outside the tree, to {_shown(target)}."
                raise _refusal(message) from None


def _shown(name: str) -> str:
    return repr(name[:200])


def _refusal(message: str) -> Invalid:
    return Invalid("tree", message)
