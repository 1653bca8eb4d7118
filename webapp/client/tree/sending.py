"""A run request with a tree, as a multipart body."""

import io
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from webapp.client.connection import Refused, Upload
from webapp.client.following import printable
from webapp.client.tree.listing import Listing
from webapp.client.tree.local_tree import LocalTree
from webapp.client.tree.packing import Packed, in_units, over_the_body, pack

_MOST_CHANGES, _LONGEST_PATH = 1000, 1000
_MOST_SAID = 10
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


def _as_multipart(fields: dict[str, Any], archive: bytes) -> Upload:
    # Late, since it takes longer to import than the rest of the client.
    from werkzeug.datastructures import FileStorage
    from werkzeug.test import encode_multipart

    texts = {
        name: value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in fields.items()
        if value is not None
    }
    file = FileStorage(io.BytesIO(archive), "tree.tar.gz", content_type="application/gzip")
    try:
        boundary, data = encode_multipart({**texts, "tree": file})
    except UnicodeEncodeError:
        raise click.UsageError("An argument is not valid UTF-8.") from None
    return Upload(data, f'multipart/form-data; boundary="{boundary}"')
