"""Opening a private key when it is given, so that nothing waits for its passphrase later."""

import os
from functools import lru_cache
from pathlib import Path

from webapp.common.private_keys import KeyTrouble, OpenKey, as_pem, is_path, open_pem
from webapp.common.text import tidy
from webapp.core.problems import Invalid
from webapp.core.reading.text import read_text
from webapp.core.settings import settings
from webapp.core.storage.threads import off_loop

_LARGEST_FILE = 64 << 10


def key_text(text_or_path: str) -> str:
    text = tidy(text_or_path).strip()
    return _read_file(text) if is_path(text) else text


def open_key(text: str, passphrase: str | None) -> OpenKey:
    return _open_cached(as_pem(text), passphrase or None)


def _read_file(name: str) -> str:
    folders = settings().key_folders
    # The text is not repeated in messages: it may be a secret in the wrong field.
    path = Path(os.path.realpath(folders[0] / os.path.expanduser(name)))
    if not any(path.is_relative_to(folder) for folder in folders):
        raise KeyTrouble(
            "the key file is outside PLAYDECK_KEY_DIRS. Move it there, add its folder to that "
            "setting, or send the key's text."
        )
    if not os.path.isfile(path):
        raise KeyTrouble(
            "this is neither a key's text nor the path of a file under PLAYDECK_KEY_DIRS."
        )
    try:
        with path.open("rb") as file:
            return tidy(read_text(file.read(_LARGEST_FILE), "ssh_key"))
    except OSError as error:
        raise KeyTrouble(f"the key file cannot be read: {error.strerror}.") from None
    except Invalid:
        raise KeyTrouble("the key file is not text. Save it in OpenSSH or PEM form.") from None


@lru_cache(maxsize=256)
def _open_cached(pem: bytes, passphrase: str | None) -> OpenKey:
    # An encrypted key is slow to open on purpose, and the same ones come again and again.
    return off_loop(open_pem, pem, passphrase)
