"""A kept file's content in parts: text with its secrets masked, and anything else as it is."""

import codecs
import json
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from webapp.common.masker import Masker
from webapp.rundir.file_pack import PART_BYTES
from webapp.worker.keeping.searching import is_packed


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
