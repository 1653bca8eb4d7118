"""Text as people really save it."""

import json


def decode(data: bytes, errors: str = "strict") -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return data.decode(json.detect_encoding(data), errors)


def tidy(text: str) -> str:
    """Drop a byte-order mark and DOS's end-of-file mark, and end every line with LF."""
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
