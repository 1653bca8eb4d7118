"""Secrets that a job does not hold, because the worker asks a secret store for them.

A placeholder stands wherever such a secret belongs: in a login, a vault password or a variable of
the environment. So credentials are merged as usual, and the worker fills in what is left.
"""

import hashlib
import json
import re
from typing import Any, NotRequired, TypedDict

PLACEHOLDER = re.compile(r"playdeck-deferred-[0-9a-f]{32}(?:-public)?")


class Lookup(TypedDict):
    label: str
    """The credential and its field, to start an error with."""
    lookup: str
    terms: list[Any]
    options: dict[str, Any]
    env: dict[str, str]
    """The credential's own `env`, which has the way into the store. It may hold placeholders."""
    secrets: list[str]
    """Text to mask in what the lookup says."""
    is_admins: NotRequired[bool]
    """Whether an admin saved it. The sandbox then shows it the file or variable that it names."""


class LockedKey(TypedDict):
    """A private key that cannot be opened until its text or its passphrase has been looked up."""

    label: str
    key: str
    passphrase: str | None
    password: str | None
    """Tried if there is no passphrase. If it opens the key, it is offered to no host."""


Deferred = dict[str, Lookup | LockedKey]
"""By placeholder. An entry comes after those whose placeholders it holds."""


def placeholder_for(entry: Lookup | LockedKey) -> str:
    """The same for the same secret, so that it is looked up once however many hosts use it."""
    content = json.dumps({**entry, "label": None}, sort_keys=True)
    return f"playdeck-deferred-{hashlib.sha256(content.encode()).hexdigest()[:32]}"


def public_half(placeholder: str) -> str:
    return f"{placeholder}-public"


def needed_by(deferred: Deferred, *parts: object) -> Deferred:
    """The entries whose placeholders are in `parts`, and those that they need in turn."""
    if not deferred:
        return {}
    wanted = set(PLACEHOLDER.findall(repr(parts)))
    for placeholder, entry in reversed(deferred.items()):
        if placeholder in wanted:
            wanted.update(PLACEHOLDER.findall(repr(entry)))
    return {placeholder: entry for placeholder, entry in deferred.items() if placeholder in wanted}
