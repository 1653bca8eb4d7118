"""Opening a private key when it is given, so that nothing waits for its passphrase later."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from playdeck.formats.text import tidy
from webapp.common.private_keys import KeyTrouble, OpenKey, as_pem, is_path, open_pem
from webapp.common.ssh_certificates import read_certificate
from webapp.core.problems import Invalid
from webapp.core.reading.text import read_text
from webapp.core.settings import settings
from webapp.core.storage.off_loop import off_loop

_LARGEST_FILE = 64 << 10


def key_text(text_or_path: str) -> str:
    return _text(text_or_path, "ssh_key", "key")


def open_key(text: str, passphrase: str | None) -> OpenKey:
    return _open_cached(as_pem(text), passphrase or None)


def open_certificate(text_or_path: str, public_key: str | None) -> str:
    return read_certificate(_text(text_or_path, "ssh_certificate", "certificate"), public_key)


def certificate_beside(key: str, public_key: str | None) -> str | None:
    """As ssh does, use KEY-cert.pub with a key's file, unless it is missing or does not fit."""
    if is_path(path := tidy(key).strip()):
        with suppress(KeyTrouble):
            return open_certificate(f"{path}-cert.pub", public_key)
    return None


def _text(text_or_path: str, field: str, noun: str) -> str:
    text = tidy(text_or_path).strip()
    return _read_file(text, field, noun) if is_path(text) else text


def _read_file(name: str, field: str, noun: str) -> str:
    folders = settings().key_folders
    # The text is not repeated in messages: it may be a secret in the wrong field.
    path = Path(os.path.realpath(folders[0] / os.path.expanduser(name)))
    if not any(path.is_relative_to(folder) for folder in folders):
        raise KeyTrouble(
            f"the {noun} file is outside PLAYDECK_KEY_DIRS. Move it there, add its folder to that "
            f"setting, or send the {noun}'s text.",
            field,
        )
    if not os.path.isfile(path):
        message = f"this is neither a {noun}'s text nor the path of a file under PLAYDECK_KEY_DIRS."
        raise KeyTrouble(message, field)
    try:
        with path.open("rb") as file:
            return tidy(read_text(file.read(_LARGEST_FILE), field))
    except OSError as error:
        raise KeyTrouble(f"the {noun} file cannot be read: {error.strerror}.", field) from None
    except Invalid:
        raise KeyTrouble(f"the {noun} file is not text. Save it in OpenSSH form.", field) from None


@lru_cache(maxsize=256)
def _open_cached(pem: bytes, passphrase: str | None) -> OpenKey:
    # An encrypted key is slow to open on purpose, and the same ones come again and again.
    return off_loop(open_pem, pem, passphrase)
