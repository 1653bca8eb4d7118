"""How each git server proves who it is, names its event and marks a redelivery."""

import hashlib
import hmac

from werkzeug.datastructures import Headers

_TOKEN = "X-Gitlab-Token"
_SIGNATURE_PREFIXES = {
    "X-Hub-Signature-256": "sha256=",
    "X-Gitea-Signature": "",
    "X-Forgejo-Signature": "",
}
_EVENTS = ("X-GitHub-Event", "X-Gitlab-Event", "X-Gitea-Event", "X-Forgejo-Event")
_PUSHES = ("push", "Push Hook", "Tag Push Hook")


def authenticate(headers: Headers, body: bytes, secret: str) -> str | None:
    """If the sender knows the secret, return a fingerprint that a redelivery shares."""
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    for name, prefix in _SIGNATURE_PREFIXES.items():
        if _has(headers, name, prefix + signature):
            # Not the delivery's id: no signature covers it, so a replay could change it.
            return hashlib.sha256(body).hexdigest()
    if _has(headers, _TOKEN, secret):
        event_id = headers.get("Idempotency-Key") or headers.get("X-Gitlab-Event-UUID")
        return hashlib.sha256(event_id.encode() if event_id else body).hexdigest()
    return None


def other_event(headers: Headers) -> str | None:
    """The event's name, unless it is a push."""
    event = next((headers[name] for name in _EVENTS if name in headers), "push")
    return None if event in _PUSHES else event[:50] or "unnamed"


def _has(headers: Headers, name: str, expected: str) -> bool:
    # WSGI gives a header's bytes as Latin-1.
    given = headers.get(name, "").encode("latin-1", errors="replace")
    return hmac.compare_digest(given, expected.encode())
