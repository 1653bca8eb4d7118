"""Which URLs are safe to give to git, where their mirrors are, and which refs are special."""

import hashlib
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

Transport = Literal["https", "http", "ssh", "git", "file"]
TRANSPORTS: tuple[Transport, ...] = ("https", "http", "ssh", "git", "file")
_HOST = r"(?:\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
_AUTHORITY = re.compile(rf"(?:\w[^@\s]*@)?{_HOST}(?::\d{{1,5}})?")
_SCP_LIKE = re.compile(rf"(?:\w[\w.+-]*@)?{_HOST}:(?!//)[^:-].*")


def transport_of(url: str) -> Transport | None:
    """None for all that git or ssh could take as an option or a command."""
    if not url.isprintable():
        return None
    if url.startswith(("/", "file:///")):
        return "file"
    if _SCP_LIKE.fullmatch(url):
        return "ssh"
    try:
        authority = urlsplit(url).netloc
    except ValueError:
        return None
    known = (each for each in TRANSPORTS if each != "file" and url.startswith(f"{each}://"))
    return next(known, None) if _AUTHORITY.fullmatch(authority) else None


def local_path(url: str) -> str | None:
    """Of a repository on this machine."""
    if transport_of(url) != "file":
        return None
    return url if url.startswith("/") else unquote(url.removeprefix("file://"))


def mirror_path(cache: str | Path, url: str) -> Path:
    """The bare copy of a repository in a project's cache."""
    return Path(cache, f"{hashlib.sha256(url.encode()).hexdigest()[:24]}.git")


def is_special_ref(ref: str | None) -> bool:
    """Whether the ref needs a fetch of its own, being neither a branch nor a tag."""
    return ref in (None, "HEAD") or bool(re.match("refs/(?!heads/|tags/)", ref or ""))
