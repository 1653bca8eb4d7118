"""Packing a folder's listed files, if the server would take them."""

import io
import os
import stat
import tarfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from playdeck.cli.following import printable
from playdeck.cli.tree.listing import Listing
from playdeck.errors import Refused

_MOST_NAMED = 5
_WAY_OUT = "Leave out what is not needed, with .gitignore or by giving a smaller folder."


@dataclass
class Packed:
    archive: bytes
    sizes: Counter[str]
    """Of each file and link."""

    def too_large(self, cause: str) -> Refused:
        return _too_large(cause, self.sizes)


def pack(listing: Listing, limits: dict[str, int]) -> Packed:
    try:
        members = [found for each in sorted(listing.paths) if (found := _member(listing, each))]
        sizes = Counter({each.name: each.size for each in members if not each.isdir()})
        _check_limits(listing, sizes, limits)
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive:
            for member in members:
                _add(archive, member, listing.root)
                if packed.tell() > limits["body_bytes"]:
                    raise _too_large(over_the_body(limits), sizes)
    except OSError as error:
        cause = error.strerror or "it changed while it was being packed"
        raise Refused(f"{error.filename or 'A file'} cannot be read: {cause}.") from None
    return Packed(packed.getvalue(), sizes)


def over_the_body(limits: dict[str, int]) -> str:
    most = in_units(limits["body_bytes"])
    return f"Packed, the tree is over the server's {most} (PLAYDECK_MAX_BODY_BYTES)."


def in_units(size: int) -> str:
    for unit, scale in (("MB", 1 << 20), ("kB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} bytes"


def _member(listing: Listing, path: str) -> tarfile.TarInfo | None:
    found, member = os.lstat(listing.root / path), tarfile.TarInfo(path)
    member.mode, member.mtime = stat.S_IMODE(found.st_mode), int(found.st_mtime)
    if stat.S_ISREG(found.st_mode):
        member.size = found.st_size
    elif stat.S_ISDIR(found.st_mode):
        member.type = tarfile.DIRTYPE
    elif stat.S_ISLNK(found.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, _target_of(listing, path)
    else:
        return None  # Such as a socket, which git would not track either.
    return member


def _target_of(listing: Listing, path: str) -> str:
    """Spelt anew, since the tree has another name and place on the server."""
    link = listing.root / path
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(listing.root):
        raise Refused(
            printable(
                f"The link {path} leads outside the tree, to {target}. Give --tree a folder that "
                "holds both, or leave the link out with .gitignore."
            )
        )
    inside = str(target.relative_to(listing.root))
    if target.exists() and inside != "." and not listing.has(inside):
        listing.notes.append(f"The link {path} leads to {inside}, which is ignored and not sent.")
    return os.path.relpath(target, link.parent)


def _add(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> None:
    if member.isreg():
        with (root / member.name).open("rb") as content:
            archive.addfile(member, content)
    else:
        archive.addfile(member)


def _check_limits(listing: Listing, sizes: Counter[str], limits: dict[str, int]) -> None:
    if not sizes:
        raise Refused(f"{listing.root} has no file to send.")
    entries = {str(each) for path in listing.paths for each in (path, *Path(path).parents[:-1])}
    if len(entries) > limits["entries"]:
        fullest = Counter(each.partition("/")[0] for each in entries).most_common(_MOST_NAMED)
        named = "".join(f"\n{count:>10}  {printable(name)}" for name, count in fullest)
        raise Refused(
            f"The tree has {len(entries)} files and folders, and the server takes "
            f"{limits['entries']} (PLAYDECK_MAX_TREE_FILES). {_WAY_OUT} Most are in:{named}"
        )
    if sizes.total() > limits["unpacked_bytes"]:
        size, most = in_units(sizes.total()), in_units(limits["unpacked_bytes"])
        cause = f"The tree has {size}, and the server takes {most} (PLAYDECK_MAX_TREE_BYTES)."
        raise _too_large(cause, sizes)


def _too_large(cause: str, sizes: Counter[str]) -> Refused:
    largest = sizes.most_common(_MOST_NAMED)
    named = "".join(f"\n{in_units(size):>10}  {printable(name)}" for name, size in largest)
    return Refused(f"{cause} {_WAY_OUT} The largest files are:{named}")
