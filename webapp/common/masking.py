"""Replacing known secrets in text."""

import json
from collections.abc import Iterable
from typing import Any

from webapp.common.escapes import keep_only_colours

MASK = "********"

# Shorter lines of a secret, and shorter numbers, are too likely to appear by chance.
_SHORTEST_FRAGMENT = 4


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: set[str] = set()
        self._spellings: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        new = {secret for secret in secrets if secret.strip()} - self.secrets
        if new:
            self.secrets |= new
            # A new set, because another thread may be masking with the old one.
            self._spellings = self._spellings.union(*map(_spellings, new))

    def text(self, text: str) -> str:
        present = [each for each in self._spellings if each in text]
        if not present:
            return text
        # Secrets may overlap, so find them all before replacing any.
        spans = sorted(span for each in present for span in _occurrences(each, text))
        pieces, position = [], 0
        for start, end in spans:
            if start >= position:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def value(self, value: Any) -> Any:
        """Mask the values in a JSON value. Keys stay as they are."""
        if not self.secrets:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {key: self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        if type(value) in (int, float) and len(number := str(value)) >= _SHORTEST_FRAGMENT:
            return MASK if number in self.secrets else value
        return value


def _occurrences(needle: str, text: str) -> Iterable[tuple[int, int]]:
    start = text.find(needle)
    while start >= 0:
        yield start, start + len(needle)
        start = text.find(needle, start + 1)


def _spellings(secret: str) -> set[str]:
    """The ways in which Ansible prints a value: as it is, by lines, and quoted for a language."""
    lines = {line.strip() for line in secret.splitlines()}
    plain = {secret, secret.strip(), keep_only_colours(secret)}
    plain |= {line for line in lines if len(line) >= _SHORTEST_FRAGMENT}
    quoted = set(plain)
    for each in plain:
        quoted |= {
            repr(each)[1:-1],
            repr(each + '"')[1:-2],
            each.replace("'", "'\"'\"'"),
            each.replace("'", "''"),
            *_as_json(each),
        }
    spellings = quoted.union(*map(_as_json, quoted))
    return {each for each in spellings if each.strip()}


def _as_json(text: str) -> set[str]:
    return {json.dumps(text, ensure_ascii=escape)[1:-1] for escape in (True, False)}
