"""Talking to a server. It keeps no state between requests, so threads may share it."""

import json
import math
import os
import ssl
import string
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError

from playdeck import __version__
from playdeck.errors import Refused, Unreachable

_PREFIX = "/api/v1"
_ANSWER_SECONDS = 300  # A preview, or a launch that needs approval, waits for a git fetch.
_PASSING = (429, 502, 503, 504)
_LONGEST_PAUSE = 5.0


@dataclass
class Upload:
    """A body that is not JSON."""

    data: bytes
    content_type: str

    def pieces(self) -> Iterable[bytes]:
        return [self.data]


class Retries:
    """Pauses between attempts, until the server has been away for too long."""

    def __init__(self, connection: "Connection", deadline: float = math.inf) -> None:
        self._connection, self._deadline = connection, deadline
        self.renew()

    def renew(self) -> None:
        self._until: float | None = None
        self._pause = 0.1

    def wait(self, trouble: Unreachable) -> None:
        seconds, is_new = self._connection.reconnect_seconds, self._until is None
        self._until = self._until or min(time.monotonic() + seconds, self._deadline)
        if (left := self._until - time.monotonic()) <= 0:
            raise trouble
        if is_new:
            self._connection.on_retry(f"{trouble} Trying again for {seconds:g} seconds.")
        time.sleep(min(self._pause, left))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        reconnect_seconds: float = 60,
        on_retry: Callable[[str], object] = lambda _message: None,
    ) -> None:
        url = url or os.environ.get("PLAYDECK_URL")
        self.url, self._token = server_address(url), _token(token, is_local=not url)
        self.reconnect_seconds, self.on_retry = reconnect_seconds, on_retry
        self._pools = _pools_for(self.url) if url else urllib3.PoolManager()

    def call(self, path: str, body: Any = None, **options: Any) -> Any:
        """Any route: a GET, or with a body a POST. Returns the JSON of the answer, if any."""
        try:
            return json.loads(self.fetch(path, body, **options) or b"null")
        except ValueError:
            raise self.not_playdeck() from None

    def fetch(self, path: str, body: Any = None, **options: Any) -> bytes:
        with self.open(path, body, **options) as response:
            return response.read()

    def call_patiently(self, path: str, deadline: float = math.inf, **options: Any) -> Any:
        """A GET that waits for a server which is restarting."""
        retries = Retries(self, deadline)
        while True:
            try:
                return self.call(path, **options)
            except Unreachable as trouble:
                retries.wait(trouble)

    def launch(self, path: str, body: Any, key: str | None = None) -> Any:
        """The key makes it safe to send the request again when the answer was lost."""
        key = str(key or uuid.uuid4())
        headers = {"Idempotency-Key": quote(key, safe=string.punctuation + " ")}
        retries, was_sent = Retries(self), False
        while True:
            try:
                return self.call(path, body, headers=headers)
            except Unreachable as trouble:
                # With nothing there from the start, a wrong address is likelier than a restart.
                if trouble.is_absent and not was_sent:
                    raise
                was_sent = True
                retries.wait(trouble)

    def items(self, path: str, /, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, across its pages."""
        path = with_query(path, query)
        while path:
            page = self.call(path)
            yield from page["items"]
            path = (page["next"] or "").partition(_PREFIX)[2]

    @contextmanager
    def open(
        self,
        path: str,
        body: Any = None,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = _ANSWER_SECONDS,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        # A kept connection may be closed just as it is used again, with the request's fate unknown.
        own = {"Authorization": f"Bearer {self._token}", "Connection": "close"}
        own["User-Agent"] = f"playdeck/{__version__}"
        if not isinstance(body, Upload | None):
            body = _with_zones(body) if isinstance(body, Mapping) else body
            body = Upload(json.dumps(body, default=_as_text).encode(), "application/json")
        if body:
            own |= {"Content-Type": body.content_type, "Content-Length": str(len(body.data))}
        try:
            # No redirect is followed, since the token would go along.
            response = self._pools.request(
                method or ("POST" if body else "GET"),
                self.url + _PREFIX + path,
                body=body.pieces() if body else None,
                headers=own | dict(headers or {}),
                timeout=timeout,
                retries=False,
                redirect=False,
                preload_content=False,
            )
            with response:
                if response.status >= 300:
                    raise self._refusal(response)
                yield response
        except HTTPError as error:
            raise self.lost(error) from None

    def lost(self, error: Exception) -> Unreachable | Refused:
        cause: Any = error
        while inner := cause.__cause__ or next(
            (e for e in cause.args if isinstance(e, Exception)), None
        ):
            cause = inner
        if isinstance(cause, ssl.SSLCertVerificationError):
            hint = "Name your authority's certificate in SSL_CERT_FILE."
            return Refused(f"{self.url}: {cause.verify_message}. {hint}")
        is_absent = isinstance(error, NewConnectionError)
        return Unreachable(f"{self.url} cannot be reached: {cause}.", is_absent)

    def not_playdeck(self) -> Refused:
        return Refused(f"{self.url} does not answer as playdeck does.")

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> Refused | Unreachable:
        detail, fields = f"{self.url} answered {response.status} {response.reason}.", {}
        if target := response.headers.get("Location"):
            detail = f"{self.url} redirects to {target}. Give the final address in PLAYDECK_URL."
        elif "problem+json" in response.headers.get("Content-Type", ""):
            problem = response.json()
            detail = problem["detail"]
            fields = {each["field"]: each["message"] for each in problem.get("errors", [])}
        if response.status in _PASSING:
            return Unreachable(detail)
        return Refused(detail, response.status, fields)


def with_query(path: str, query: Mapping[str, Any]) -> str:
    """None is left out, and a list repeats its name."""
    given = {k: v for k, v in _with_zones(query).items() if v is not None}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def server_address(url: str | None) -> str:
    bind = os.environ.get("PLAYDECK_BIND") or "127.0.0.1:8000"
    url = url or f"http://{bind.replace('0.0.0.0', '127.0.0.1')}"
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not (is_whole and url.isascii()):
        raise Refused("Give the server's whole address, such as https://ops.example.com.")
    return url.rstrip("/")


def _with_zones(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A time with no zone is in this machine's, as everywhere in Python."""
    return {k: v.astimezone(v.tzinfo) if isinstance(v, datetime) else v for k, v in fields.items()}


def _as_text(value: object) -> str:
    """YAML reads a date as an object, which JSON does not have."""
    if isinstance(value, date | os.PathLike):
        return str(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _pools_for(url: str) -> urllib3.PoolManager:
    parts = urlsplit(url)
    if not (proxy := getproxies().get(parts.scheme)) or proxy_bypass(parts.netloc):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
    return urllib3.ProxyManager(proxy, proxy_headers=headers)


def _token(given: str | None, is_local: bool) -> str:
    token = os.environ.get("PLAYDECK_TOKEN", "") if given is None else given
    if given is None and not token and is_local:
        # Only for the server on this machine: the admin's token must go nowhere else unasked.
        own = Path(os.environ.get("PLAYDECK_INSTANCE") or "instance").expanduser() / "admin.token"
        token = own.read_text(errors="replace") if os.access(own, os.R_OK) else ""
    if not (token := token.strip()):
        raise Refused("There is no token. Set PLAYDECK_TOKEN, or give --token-file.")
    if not (token.isascii() and token.isprintable()):
        raise Refused("The token has a line break or another character that no token has.")
    return token
