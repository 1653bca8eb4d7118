"""A run request with a tree, as a multipart body."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from urllib3 import encode_multipart_formdata

from playdeck.cli.following import printable
from playdeck.cli.tree.listing import Listing
from playdeck.cli.tree.local_tree import LocalTree
from playdeck.cli.tree.packing import Packed, in_units, over_the_body, pack
from playdeck.connection import Upload
from playdeck.errors import Refused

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
        raise packed.too_large(over_the_body(limits))
    for line in (*_description(tree, packed), *listing.notes):
        click.echo(printable(line), err=True)
    try:
        yield upload
    except Refused as refusal:
        if refusal.status == _TOO_LARGE:
            raise packed.too_large(refusal.message) from None
        raise


def _base(listing: Listing) -> dict[str, Any]:
    changes = [
        {"path": printable(path)[:_LONGEST_PATH], "status": status}
        for path, status in sorted(listing.changes.items())
    ]
    more = len(changes[_MOST_CHANGES:])
    return {"commit": listing.commit, "changes": changes[:_MOST_CHANGES], "more_changes": more}


def _description(tree: LocalTree, packed: Packed) -> Iterator[str]:
    listing, count = tree.listing, len(packed.sizes)
    size = f"{in_units(packed.sizes.total())} ({in_units(len(packed.archive))} packed)"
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
