"""Talking to a server."""

import json
import os
import socket
import ssl
import sys
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from webapp import __version__

_PREFIX = "/api/v1"
_ANSWER_SECONDS = 300  # A preview, or a launch that needs approval, waits for a git fetch.
_PASSING = (429, 502, 503, 504)
_LONGEST_PAUSE = 5.0
_PIECE_BYTES = 64 << 10


class Refused(click.ClickException):
    exit_code = 2

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(click.ClickException):
    """Trouble that may pass."""

    exit_code = 3

    def __init__(self, message: str, is_absent: bool = False) -> None:
        super().__init__(message)
        self.is_absent = is_absent
        """Whether nothing is at the address, so that the request cannot have arrived."""


@dataclass
class Upload:
    """A body that may be large. A terminal shows how much of it has gone."""

    data: bytes
    content_type: str

    def __iter__(self) -> Iterator[bytes]:
        starts = range(0, len(self.data), _PIECE_BYTES)
        is_hidden = not sys.stderr.isatty()
        with click.progressbar(starts, label="Sending", file=sys.stderr, hidden=is_hidden) as bar:
            yield from (self.data[start : start + _PIECE_BYTES] for start in bar)


class Retries:
    """Pauses between attempts, until the server has been away for too long."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.renew()

    def renew(self) -> None:
        self._since: float | None = None
        self._pause = 0.1

    def wait(self, trouble: Unreachable) -> None:
        is_new = self._since is None
        self._since = self._since or time.monotonic()
        if time.monotonic() - self._since >= self._seconds:
            raise trouble
        if is_new:
            click.echo(f"{trouble.message} Trying again for {self._seconds:g} seconds.", err=True)
        time.sleep(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)


class Server:
    def __init__(self, url: str | None, token_file: Path | None, reconnect_seconds: float) -> None:
        self.url = server_address(url)
        self.reconnect_seconds = reconnect_seconds
        self._token = _token(token_file, is_local=not url)
        # No redirect is followed, since the token would go along.
        self._opener = urllib.request.OpenerDirector()
        if url:
            self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())

    def call(self, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        """A GET, or with a body a POST. Returns the JSON of the answer."""
        try:
            return json.loads(self.read(path, body, headers))
        except ValueError:
            raise Refused(f"{self.url} does not answer as playdeck does.") from None

    def read(self, path: str, body: Any = None, headers: dict[str, str] | None = None) -> bytes:
        with self.open(path, body, headers) as response:
            try:
                return response.read()
            except (OSError, HTTPException) as error:
                raise self.lost(error) from None

    def open(
        self,
        path: str,
        body: Any = None,
        headers: dict[str, str] | None = None,
        timeout: float = _ANSWER_SECONDS,
    ) -> HTTPResponse:
        usual = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": f"playdeck/{__version__}",
        }
        if isinstance(body, Upload):
            usual |= {"Content-Type": body.content_type, "Content-Length": str(len(body.data))}
        elif not isinstance(body, bytes | None):
            # YAML reads a date as an object, which JSON does not have.
            body = json.dumps(body, default=str).encode()
        request = urllib.request.Request(self.url + _PREFIX + path, body, usual | (headers or {}))
        try:
            response: HTTPResponse = self._opener.open(request, timeout=timeout)
        except (OSError, HTTPException) as error:
            if isinstance(cause := getattr(error, "reason", None), ssl.SSLCertVerificationError):
                hint = "Name your authority's certificate in SSL_CERT_FILE."
                raise Refused(f"{self.url}: {cause.verify_message}. {hint}") from None
            raise self.lost(error) from None
        if response.status < 300:
            return response
        with response:
            detail = self._detail(response)
        if response.status in _PASSING:
            raise Unreachable(detail)
        raise Refused(detail, response.status)

    def items(self, path: str) -> Iterator[dict[str, Any]]:
        """Every item of a list, across its pages."""
        while path:
            page = self.call(path)
            yield from page["items"]
            path = (page["next"] or "").rpartition(_PREFIX)[2]

    def lost(self, error: Exception) -> Unreachable:
        cause = getattr(error, "reason", error)
        is_absent = isinstance(cause, ConnectionRefusedError | socket.gaierror)
        return Unreachable(f"{self.url} cannot be reached: {cause}.", is_absent)

    def _detail(self, response: HTTPResponse) -> str:
        if target := response.headers.get("Location"):
            return f"{self.url} redirects to {target}. Give the final address in PLAYDECK_URL."
        try:
            return str(json.load(response)["detail"])
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            return f"{self.url} answered {response.status} {response.reason}."


def server_address(url: str | None) -> str:
    bind = os.environ.get("PLAYDECK_BIND") or "127.0.0.1:8000"
    return _checked(url or f"http://{bind.replace('0.0.0.0', '127.0.0.1')}")


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not (is_whole and url.isascii()):
        raise Refused("Give the server's whole address, such as https://ops.example.com.")
    return url.rstrip("/")


def _token(file: Path | None, is_local: bool) -> str:
    token = "" if file else os.environ.get("PLAYDECK_TOKEN", "")
    if not (token or file) and is_local:
        # Only for the server on this machine: the admin's token must go nowhere else unasked.
        own = Path(os.environ.get("PLAYDECK_INSTANCE") or "instance").expanduser() / "admin.token"
        file = own if os.access(own, os.R_OK) else None
    token = (file.read_text(errors="replace") if file else token).strip()
    if not token:
        raise Refused("There is no token. Set PLAYDECK_TOKEN, or give --token-file.")
    if not (token.isascii() and token.isprintable()):
        raise Refused("The token has a line break or another character that no token has.")
    return token
