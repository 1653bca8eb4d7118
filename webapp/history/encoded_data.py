"""Keeping dumps of base64 out of the index, which they would fill with every possible trigram."""

import re
import string

MARK = "\ue000" * 3
"""A word of a block whose dumps were left out. These characters mean nothing in any language."""

_PIECE = re.compile(r"[A-Za-z0-9+/]{60,}")  # Its lines have 60, 64 or 76 characters.
_SOUGHT_PIECE = re.compile(r"[a-z0-9+/]{16}")
_CASES = (string.ascii_lowercase.encode(), string.ascii_uppercase.encode())
# A key or a certificate is shorter, and is indexed like any text.
_SMALLEST_DUMP = 20_000


def without_dumps(text: str) -> str:
    rest = _PIECE.sub(lambda found: " " if _is_base64(found[0]) else found[0], text)
    return text if len(text) - len(rest) < _SMALLEST_DUMP else f"{rest} {MARK}"


def may_be_in_a_dump(needle: str) -> bool:
    """For a folded query. A shorter piece would be there only by chance."""
    return bool(_SOUGHT_PIECE.search(needle))


def _is_base64(piece: str) -> bool:
    """A path or a checksum has few letters of one of the two cases."""
    return all(len(piece.encode().translate(None, case)) < 0.8 * len(piece) for case in _CASES)
