"""Opening a private SSH key, in whichever form it was saved or pasted."""

import base64
import hashlib
import re
import textwrap
import warnings
from typing import Any, NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

_BLOCK = re.compile(r"-----BEGIN ((?:[A-Z]+ )?PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_PEM_HEADER = re.compile(r"(Proc-Type|DEK-Info): *(\S+)")
_PUBLIC = re.compile(r"(ssh-|ecdsa-|sk-)\S+ AAAA|-+ ?BEGIN [A-Z0-9 ]*PUBLIC KEY")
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


def is_path(text: str) -> bool:
    """Whether this names a file, and is not a key's or a certificate's own text."""
    signs_of_text = ("\n", "-----", "-cert-v01@")
    return not any(sign in text for sign in signs_of_text) and not _PUBLIC.match(text)


def as_pem(text: str) -> bytes:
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


def open_pem(pem: bytes, passphrase: str | None) -> OpenKey:
    was_encrypted = False
    try:
        key = _load(pem, None)
    except TypeError:
        was_encrypted = True
        key = _decrypt(pem, passphrase)
    except ValueError:
        raise KeyTrouble(
            "the private key is damaged. Copy the whole file again. With curl, send it by "
            "--data-urlencode or -F, since -d turns its + signs into spaces."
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
