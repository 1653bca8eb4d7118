"""Text as people really save it."""

import codecs

from webapp.problems import Invalid

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, field: str) -> str:
    """Decode UTF-8, or the UTF-16 that Windows writes. Other encodings cannot be told apart."""
    encoding = _encoding(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(
            field,
            f"Line {line} is not valid {encoding.upper()} (byte 0x{data[error.start]:02X}). "
            "Save the file as UTF-8.",
        ) from None


def tidy(text: str) -> str:
    """Drop a byte-order mark and DOS's end-of-file mark, and end every line with LF."""
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 still shows in the zero half of its first ASCII letters.
    start = data[:4]
    if len(start) == 4 and start.count(0) == 2:
        if start[1] == start[3] == 0:
            return "utf-16-le"
        if start[0] == start[2] == 0:
            return "utf-16-be"
    return "utf-8"
