"""Reading an SSH certificate, in whichever form it was saved or pasted."""

import base64
import re
import time
from datetime import UTC, datetime

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats

from webapp.common.private_keys import KeyTrouble, fingerprint

_FIELD = "ssh_certificate"
_START = re.compile(r"((?:ssh|ecdsa|sk)-[\w-]{1,30}-cert-v01@openssh\.com)\s+(.*)", re.DOTALL)
_WHERE_IT_IS = "Give the file that `ssh-keygen -s` wrote, whose name ends in -cert.pub."
_MOST_LINES = 500
_LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def read_certificate(text: str, public_key: str | None = None) -> str:
    """The certificate on one line. With `public_key`, it must be for that key."""
    certificate = _load(text)
    if certificate.type is not formats.SSHCertificateType.USER:
        message = "this is a host's certificate. Give a user's, which is signed without -h."
        raise KeyTrouble(message, _FIELD)
    form = (formats.Encoding.OpenSSH, formats.PublicFormat.OpenSSH)
    own_key = certificate.public_key().public_bytes(*form).decode()
    if public_key and own_key != public_key:
        raise KeyTrouble(
            f"the certificate is for another key ({fingerprint(own_key)}) than `ssh_key` "
            f"({fingerprint(public_key)}). Have this key signed, or give that one.",
            _FIELD,
        )
    return certificate.public_bytes().decode()


def why_not_valid_now(text: str) -> str | None:
    certificate = _load(text)
    name = f'The SSH certificate "{certificate.key_id.decode(errors="replace")}"'
    if time.time() >= certificate.valid_before:
        return f"{name} expired at {_date(certificate.valid_before)}. Have the key signed again."
    if time.time() < certificate.valid_after:
        return f"{name} is not valid before {_date(certificate.valid_after)}."
    return None


def _load(text: str) -> formats.SSHCertificate:
    found = _START.search(text.replace("\\r", "").replace("\\n", "\n"))
    if found is None:
        # The text is not repeated: it may be a secret in the wrong field.
        what = "a private key, and not" if "PRIVATE KEY" in text else "not"
        raise KeyTrouble(f"this is {what} an SSH certificate. {_WHERE_IT_IS}", _FIELD)
    # Wrapping splits the body into words, and only reading tells its last one from a comment.
    body = ""
    for word in found[2].split()[:_MOST_LINES]:
        body += word.strip("\"'")
        try:
            base64.b64decode(body, validate=True)
            certificate = formats.load_ssh_public_identity(f"{found[1]} {body}".encode())
        except ValueError:
            continue
        except UnsupportedAlgorithm as error:
            raise KeyTrouble(f"this certificate is not supported ({error}).", _FIELD) from None
        if isinstance(certificate, formats.SSHCertificate):
            return certificate
    raise KeyTrouble(
        "the certificate is damaged or cut short. Copy the whole file again. With curl, send it "
        "by --data-urlencode or -F, since -d turns its + signs into spaces.",
        _FIELD,
    )


def _date(seconds: int) -> str:
    return f"{datetime.fromtimestamp(min(seconds, _LAST_DATE), UTC):%Y-%m-%d %H:%M:%S} UTC"
