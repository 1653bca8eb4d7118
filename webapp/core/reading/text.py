"""The text of an upload or a form's field, or a refusal that names the line."""

from playdeck.formats.text import decode
from webapp.core.problems import Invalid


def read_text(data: bytes, field: str) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        encoding, byte = error.encoding.upper(), error.object[error.start]
        message = (
            f"Line {line} is not valid {encoding} (byte 0x{byte:02X}). Save the file as UTF-8."
        )
        raise Invalid(field, message) from None
