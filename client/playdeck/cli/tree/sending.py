"""Packing a tree, if the server would take it, and sending it with a run request."""

import io
import json
import os
import stat
import sys
import tarfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from urllib3 import encode_multipart_formdata

from playdeck.cli.following import printable
from playdeck.cli.tree.listing import Listing
from playdeck.cli.tree.local_tree import LocalTree
from playdeck.connection import Upload
from playdeck.errors import Refused

_MOST_NAMED = 5
_WAY_OUT = "Leave out what is not needed, with .gitignore or by giving a smaller folder."
_MOST_CHANGES, _LONGEST_PATH = 1000, 1000
_MOST_SAID = 10
_PIECE_BYTES = 64 << 10
_TOO_LARGE = 413


@contextmanager
def upload_of(tree: LocalTree, request: dict[str, Any], limits: dict[str, int]) -> Iterator[Upload]:
    """Say what is being sent. A refusal for its size, as by a proxy, names the largest files."""
    listing = tree.listing
    packed = pack(listing, limits)
    fields = request | {"tree_directory": os.path.relpath(tree.working, tree.root)}
    if listing.commit:
        fields["tree_base"] = _base(listing)
    upload = _as_multipart(fields, packed.archive)
    if len(upload.data) > limits["body_bytes"]:
        raise packed.too_large(_over_the_body(limits))
    for line in (*_description(tree, packed), *listing.notes):
        click.echo(printable(line), err=True)
    try:
        yield upload
    except Refused as refusal:
        if refusal.status == _TOO_LARGE:
            raise packed.too_large(refusal.message) from None
        raise


@dataclass
class Packed:
    archive: bytes
    sizes: Counter[str]
    """Of each file and link."""

    def too_large(self, cause: str) -> Refused:
        return _too_large(cause, self.sizes)


def _base(listing: Listing) -> dict[str, Any]:
    changes = [
        {"path": printable(path)[:_LONGEST_PATH], "status": status}
        for path, status in sorted(listing.changes.items())
    ]
    more = len(changes[_MOST_CHANGES:])
    return {"commit": listing.commit, "changes": changes[:_MOST_CHANGES], "more_changes": more}


def _description(tree: LocalTree, packed: Packed) -> Iterator[str]:
    listing, count = tree.listing, len(packed.sizes)
    size = f"{_in_units(packed.sizes.total())} ({_in_units(len(packed.archive))} packed)"
    yield f"Sending {tree.root}: {count} file{'s' if count > 1 else ''}, {size}"
    if tree.working != tree.root:
        yield f"Ansible runs in {os.path.relpath(tree.working, tree.root)}"
    if listing.commit:
        counts = sorted(Counter(listing.changes.values()).items())
        summary = ", ".join(f"{number} {status}" for status, number in counts) or "no changes"
        yield f"It is commit {listing.commit[:8]} with {summary}"
        changes = sorted(listing.changes.items())
        yield from (f"  {status:<8}  {path}" for path, status in changes[:_MOST_SAID])
        if rest := changes[_MOST_SAID:]:
            yield f"  and {len(rest)} more"


class _ShownUpload(Upload):
    def pieces(self) -> Iterator[bytes]:
        """A terminal shows how much has gone."""
        starts, is_hidden = range(0, len(self.data), _PIECE_BYTES), not sys.stderr.isatty()
        with click.progressbar(starts, label="Sending", file=sys.stderr, hidden=is_hidden) as bar:
            yield from (self.data[start : start + _PIECE_BYTES] for start in bar)


def _as_multipart(fields: dict[str, Any], archive: bytes) -> Upload:
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in fields.items()
        if value is not None
    }
    file = ("tree.tar.gz", archive, "application/gzip")
    try:
        return _ShownUpload(*encode_multipart_formdata({**texts, "tree": file}))
    except UnicodeEncodeError:
        raise click.UsageError("An argument is not valid UTF-8.") from None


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
                    raise _too_large(_over_the_body(limits), sizes)
    except OSError as error:
        cause = error.strerror or "it changed while it was being packed"
        raise Refused(f"{error.filename or 'A file'} cannot be read: {cause}.") from None
    return Packed(packed.getvalue(), sizes)


def _over_the_body(limits: dict[str, int]) -> str:
    most = _in_units(limits["body_bytes"])
    return f"Packed, the tree is over the server's {most} (PLAYDECK_MAX_BODY_BYTES)."


def _in_units(size: int) -> str:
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
        size, most = _in_units(sizes.total()), _in_units(limits["unpacked_bytes"])
        cause = f"The tree has {size}, and the server takes {most} (PLAYDECK_MAX_TREE_BYTES)."
        raise _too_large(cause, sizes)


def _too_large(cause: str, sizes: Counter[str]) -> Refused:
    largest = sizes.most_common(_MOST_NAMED)
    named = "".join(f"\n{_in_units(size):>10}  {printable(name)}" for name, size in largest)
    return Refused(f"{cause} {_WAY_OUT} The largest files are:{named}")
