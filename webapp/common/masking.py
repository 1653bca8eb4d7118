"""The rule for where a secret is hidden. `masker` applies it.

Hiding a `y` or a `5432` wherever those characters stand would ruin the output, and give the secret
away as well. So the more ordinary a value is, the more it must stand alone to be hidden.
"""

import re
from enum import IntEnum
from json.encoder import encode_basestring, encode_basestring_ascii

from webapp.common.escapes import keep_only_colours

MASK = "********"

_SHORTEST_LINE = 4
_TRIVIAL_WORDS = {"true", "false", "yes", "off", "null", "none"}
_NUMBER = re.compile(r"[0-9]{1,8}|[0-9]{1,5}(\.[0-9]{1,5})+")
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")
_SAME_IN_EVERY_QUOTING = re.compile(r"[!#-&(-\[\]-~]+")


class Reach(IntEnum):
    WHOLE_VALUE = 1
    WHOLE_WORD = 2
    ANYWHERE = 3


def reach_of(secret: str) -> Reach:
    secret = secret.strip()
    if len(secret) <= 2 or secret.lower() in _TRIVIAL_WORDS:
        return Reach.WHOLE_VALUE
    has_plain_case = secret.islower() or secret.isupper() or secret.istitle()
    is_word = secret.isalpha() and has_plain_case and len(secret) <= 12
    if len(secret) <= 5 or is_word or _NUMBER.fullmatch(secret):
        return Reach.WHOLE_WORD
    return Reach.ANYWHERE


def spellings(secret: str) -> dict[str, Reach]:
    """The ways in which Ansible prints a value: as it is, in pieces, and quoted for a language."""
    if secret.lower() in ("true", "false"):
        return dict.fromkeys([secret, secret.lower(), secret.title()], Reach.WHOLE_VALUE)
    # Ansible fills in the templates of a vaulted value, and prints what stood around them.
    lines = {
        piece.strip() for line in secret.splitlines() for piece in (line, *_TEMPLATE.split(line))
    }
    forms = {secret, secret.strip(), keep_only_colours(secret)}
    forms |= {line for line in lines if len(line) >= _SHORTEST_LINE}
    # Where two forms are quoted alike, the wider reach comes last and wins.
    reaches = sorted((reach_of(form), form) for form in forms)
    return {each: reach for reach, form in reaches for each in _quotings(form) if each.strip()}


def _quotings(text: str) -> set[str]:
    if _SAME_IN_EVERY_QUOTING.fullmatch(text):
        return {text}
    once = {
        text,
        repr(text)[1:-1],
        repr(text + '"')[1:-2],  # As Python writes it inside a text that has both quotes.
        text.replace("'", "'\"'\"'"),
        text.replace("'", "''"),
        *_as_json(text),
    }
    return once.union(*map(_as_json, once))


def _as_json(text: str) -> set[str]:
    return {encode_basestring(text)[1:-1], encode_basestring_ascii(text)[1:-1]}
