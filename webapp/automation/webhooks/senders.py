"""How each git server proves who it is, names its event and marks a redelivery."""

import base64
import hashlib
import hmac
from urllib.parse import unquote_to_bytes

from werkzeug.datastructures import Headers

_GITLAB_TOKEN = "X-Gitlab-Token"
_GITLAB_KEY_PREFIX = "whsec_"
_SIGNATURE_PREFIXES = {
    "X-Hub-Signature-256": "sha256=",
    "X-Hub-Signature": "sha256=",  # Bitbucket.
    "X-Gitea-Signature": "",
    "X-Forgejo-Signature": "",
}
_SIGNING_ONLY_THE_JSON = ("X-Gitea-Signature", "X-Forgejo-Signature")
_EVENTS = ("X-GitHub-Event", "X-Gitlab-Event", "X-Gitea-Event", "X-Forgejo-Event", "X-Event-Key")
_PUSHES = ("push", "Push Hook", "Tag Push Hook", "repo:push", "repo:refs_changed")
_FORM = b"payload="


def authenticate(headers: Headers, body: bytes, secret: str) -> str | None:
    """If the sender knows the secret, return a fingerprint that a redelivery shares."""
    signed = [body]
    if body.startswith(_FORM) and any(name in headers for name in _SIGNING_ONLY_THE_JSON):
        signed.append(json_in(body))
    for content in signed:
        signature = hmac.new(secret.encode(), content, hashlib.sha256).hexdigest()
        if any(
            _has(headers, name, start + signature) for name, start in _SIGNATURE_PREFIXES.items()
        ):
            # Not the delivery's id: no signature covers it, so a replay could change it.
            return hashlib.sha256(content).hexdigest()
    if _is_signed_by_gitlab(headers, body, secret):
        return hashlib.sha256(headers["webhook-id"].encode()).hexdigest()
    if _has(headers, _GITLAB_TOKEN, secret):
        event_id = headers.get("Idempotency-Key") or headers.get("X-Gitlab-Event-UUID")
        return hashlib.sha256(event_id.encode() if event_id else body).hexdigest()
    return None


def json_in(body: bytes) -> bytes:
    """A form has the JSON in its field `payload`."""
    if not body.startswith(_FORM):
        return body
    return unquote_to_bytes(body[len(_FORM) :].partition(b"&")[0].replace(b"+", b" "))


def other_event(headers: Headers) -> str | None:
    """The event's name, unless it is a push."""
    event = next((headers[name] for name in _EVENTS if name in headers), "push")
    return None if event in _PUSHES else event[:50] or "unnamed"


def _is_signed_by_gitlab(headers: Headers, body: bytes, secret: str) -> bool:
    """Its signing token covers the delivery's id and time as well as the body."""
    if not secret.startswith(_GITLAB_KEY_PREFIX) or "webhook-id" not in headers:
        return False
    try:
        key = base64.b64decode(secret.removeprefix(_GITLAB_KEY_PREFIX), validate=True)
    except ValueError:
        return False
    parts = [_bytes_of(headers, "webhook-id"), _bytes_of(headers, "webhook-timestamp"), body]
    expected = b"v1," + base64.b64encode(hmac.digest(key, b".".join(parts), "sha256"))
    # While a token is being replaced, there is a signature for each.
    given = _bytes_of(headers, "webhook-signature").split()
    return bool(key) and any(hmac.compare_digest(each, expected) for each in given)


def _has(headers: Headers, name: str, expected: str) -> bool:
    return hmac.compare_digest(_bytes_of(headers, name), expected.encode())


def _bytes_of(headers: Headers, name: str) -> bytes:
    # WSGI gives a header's bytes as Latin-1.
    return headers.get(name, "").encode("latin-1", errors="replace")
