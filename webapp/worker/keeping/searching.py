"""Looking for known secrets in a kept file that cannot be masked, and in what it packs."""

import bz2
import codecs
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from webapp.common.masker import Masker

MOST_BYTES = 512 << 20
"""For all that one run's files unpack to."""
MOST_MEMBERS = 50_000
DEEPEST = 6
"""A .tar.gz counts twice."""

_PART_BYTES = 1 << 20
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_ZIP = b"PK\x03\x04"
# Zstandard, LZ4, 7-Zip, RAR, compress, Debian's and RPM's packages, SquashFS and Microsoft's CAB.
_UNREADABLE = (
    *(b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"7z\xbc\xaf", b"Rar!\x1a", b"\x1f\x9d"),
    *(b"!<arch>\ndebian", b"\xed\xab\xee\xdb", b"hsqs", b"MSCF\0"),
)
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


class _Withheld(Exception):
    """Its text says why."""


def is_packed(start: bytes) -> bool:
    return start.startswith((*_COMPRESSED, _ZIP, *_UNREADABLE))


class Search:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._room, self._members = MOST_BYTES, MOST_MEMBERS

    def why_withheld(self, file: IO[bytes]) -> str | None:
        try:
            self._search(file, 0)
        except _Withheld as cause:
            return str(cause)
        except (*_DAMAGE, tarfile.TarError, zipfile.BadZipFile):
            return "It is damaged or encrypted, so it could not be searched for secrets."
        return None

    def _search(self, file: IO[bytes], depth: int) -> None:
        file.seek(0)
        start = file.read(512)
        # Without its NULs, UTF-16 is text too. With them, a short secret stands alone.
        without_nuls = (each.replace("\0", "") for each in _texts(file))
        if self._masker.is_in(_texts(file)) or self._masker.is_in(without_nuls):
            raise _Withheld("It holds a secret.")
        if start.startswith(_UNREADABLE):
            raise _Withheld("It is packed in a format that cannot be searched for secrets.")
        for member in _members(file, start):
            self._members -= 1
            if depth >= DEEPEST or self._members < 0:
                raise _Withheld("It has too many files or layers to be searched for secrets.")
            with member, tempfile.SpooledTemporaryFile(8 * _PART_BYTES) as unpacked:
                while part := member.read(_PART_BYTES):
                    self._room -= len(part)
                    if self._room < 0:
                        raise _Withheld("It unpacks to too much to be searched for secrets.")
                    unpacked.write(part)
                self._search(unpacked, depth + 1)


def _members(file: IO[bytes], start: bytes) -> Iterator[IO[bytes]]:
    file.seek(0)
    if opener := next((each for sign, each in _COMPRESSED.items() if start.startswith(sign)), None):
        yield opener(file)
    elif start[257:262] == b"ustar":
        with tarfile.open(fileobj=file, mode="r:", ignore_zeros=True) as archive:
            files = (archive.extractfile(each) for each in archive if each.isfile())
            yield from filter(None, files)
    elif start.startswith(_ZIP) or zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive_of_zip:
            yield from map(archive_of_zip.open, archive_of_zip.infolist())


def _texts(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    yield from codecs.iterdecode(iter(lambda: file.read(_PART_BYTES), b""), "utf-8", "replace")
