"""Opening a private key when it is given, so that nothing waits for its passphrase later."""

import base64
import hashlib
import os
import re
import textwrap
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from webapp.common.text import tidy
from webapp.core.problems import Invalid
from webapp.core.reading.text import read_text
from webapp.core.settings import settings
from webapp.core.storage.threads import off_loop

_BLOCK = re.compile(r"-----BEGIN ((?:[A-Z]+ )?PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_PEM_HEADER = re.compile(r"(Proc-Type|DEK-Info): *(\S+)")
_PUBLIC = re.compile(r"(ssh-|ecdsa-|sk-)\S+ AAAA|-+ ?BEGIN [A-Z0-9 ]*PUBLIC KEY")
_LARGEST_FILE = 64 << 10
_SUPPORTED = "Use an RSA, ECDSA or Ed25519 key."


class KeyTrouble(Exception):
    def __init__(self, message: str, field: str = "ssh_key") -> None:
        super().__init__(message)
        self.field = field


class OpenKey(NamedTuple):
    private: str
    public: str
    was_encrypted: bool


def fingerprint(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(public_key.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def open_key(text_or_path: str, passphrase: str | None) -> OpenKey:
    text = tidy(text_or_path).strip()
    if "\n" not in text and "-----" not in text and not _PUBLIC.match(text):
        text = _read_file(text)
    return _open_cached(_clean(text), passphrase or None)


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


def _clean(text: str) -> bytes:
    """Rebuild the PEM block, whatever pasting did to its indentation and line breaks."""
    if "PuTTY-User-Key-File" in text:
        raise KeyTrouble(
            "this is a PuTTY key. Convert it with `puttygen KEY.ppk -O private-openssh -o KEY`."
        )
    block = _BLOCK.search(text.replace("\\r", "").replace("\\n", "\n"))
    if block is None:
        if _PUBLIC.search(text):
            raise KeyTrouble("this is a public key. Give the private one, the file without .pub.")
        raise KeyTrouble("the private key lacks its BEGIN or END line. Paste the whole file.")
    headers = "".join(f"{name}: {value}\n" for name, value in _PEM_HEADER.findall(block[2]))
    body = textwrap.fill("".join(_PEM_HEADER.sub("", block[2]).split()), 64, break_on_hyphens=False)
    gap = "\n" if headers else ""
    return f"-----BEGIN {block[1]}-----\n{headers}{gap}{body}\n-----END {block[1]}-----\n".encode()


@lru_cache(maxsize=256)
def _open_cached(pem: bytes, passphrase: str | None) -> OpenKey:
    # An encrypted key is slow to open on purpose, and the same ones come again and again.
    return off_loop(_open, pem, passphrase)


def _open(pem: bytes, passphrase: str | None) -> OpenKey:
    was_encrypted = False
    try:
        key = _load(pem, None)
    except TypeError:
        was_encrypted = True
        key = _decrypt(pem, passphrase)
    except ValueError:
        raise KeyTrouble(
            "the private key is damaged. In a form, send it with --data-urlencode or -F, "
            "since -d turns its + signs into spaces."
        ) from None
    if not isinstance(
        key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
    ):
        raise KeyTrouble(f"this type of key is not supported. {_SUPPORTED}")
    try:
        private = key.private_bytes(
            formats.Encoding.PEM, formats.PrivateFormat.OpenSSH, formats.NoEncryption()
        )
    except ValueError:
        raise KeyTrouble(f"OpenSSH does not support this key's curve. {_SUPPORTED}") from None
    public = key.public_key().public_bytes(formats.Encoding.OpenSSH, formats.PublicFormat.OpenSSH)
    return OpenKey(private.decode(), public.decode(), was_encrypted)


def _decrypt(pem: bytes, passphrase: str | None) -> Any:
    advice = "Put the key's passphrase in `passphrase`."
    if passphrase is None:
        message = f"the private key is encrypted and there is no passphrase. {advice}"
        raise KeyTrouble(message, "passphrase")
    try:
        return _load(pem, passphrase.encode())
    except ValueError:
        message = f"the private key is encrypted and the passphrase does not open it. {advice}"
        raise KeyTrouble(message, "passphrase") from None


def _load(pem: bytes, passphrase: bytes | None) -> Any:
    is_openssh = pem.startswith(b"-----BEGIN OPENSSH")
    load = formats.load_ssh_private_key if is_openssh else formats.load_pem_private_key
    try:
        with warnings.catch_warnings(action="ignore"):
            return load(pem, passphrase)
    except UnsupportedAlgorithm as error:
        raise KeyTrouble(f"this key is not supported ({error}). {_SUPPORTED}") from None
