"""Versions of what is saved, so that nobody overwrites a change that they have not seen."""

import hashlib
from collections.abc import Collection

from flask import request

from webapp.core.problems import Stale

SEEN_FIELD = "seen_version"
"""The hidden field of a form that does what `If-Match` does."""

_ANY = "*"

Seen = Collection[str] | None
"""The versions that a change may replace. With None, it replaces whatever is there."""


def version_of(*state: object) -> str:
    return hashlib.sha256(repr(state).encode()).hexdigest()[:20]


def as_etag(version: str) -> str:
    return f'"{version}"'


def seen_in_header() -> Seen:
    if "If-Match" not in request.headers:
        return None
    # A proxy that compresses an answer makes its tag a weak one.
    return [_ANY] if request.if_match.star_tag else request.if_match.as_set(include_weak=True)


def seen_in_form() -> Seen:
    return request.form.getlist(SEEN_FIELD) or None


def check_version(what: str, current: str | None, seen: Seen) -> None:
    """`what` is like "inventory prod". `current` is None if there is no such thing."""
    if seen is None:
        return
    if current is None:
        raise Stale(f"The {what} does not exist, so it cannot be the one that you read.")
    if current not in seen and _ANY not in seen:
        raise Stale(
            f"The {what} has been changed since you read it, so your change was not made. "
            "Look at it again first."
        )
