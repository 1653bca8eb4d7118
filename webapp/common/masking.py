"""The rule for where a secret is hidden. `masker` applies it.

Hiding a `y` or a `5432` wherever those characters stand would ruin the output, and give the secret
away as well. So the more ordinary a value is, the more it must stand alone to be hidden.
"""

import base64
import re
from enum import IntEnum
from json.encoder import encode_basestring, encode_basestring_ascii
from urllib.parse import quote, quote_plus

from webapp.common.escapes import keep_only_colours

MASK = "********"

_SHORTEST_LINE = 4
_SHORTEST_IN_BASE64 = 6  # Fewer bytes would be found there by chance.
_URL_SAFE_ALPHABET = str.maketrans("+/", "-_")
_PERCENT = re.compile(r"%[0-9A-F]{2}")
_XML_QUOTES = (
    *(('"', "'"), ("&quot;", "'"), ("&quot;", "&apos;"), ("&quot;", "&#x27;")),
    *(("&quot;", "&#39;"), ("&#34;", "&#39;"), ('"', "&apos;")),
)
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
    """The ways in which Ansible prints a value: as it is, in pieces, quoted and encoded."""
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
    found = {
        each: reach
        for reach, form in reaches
        for each in _quotings(form) | _escapings(form)
        if each.strip()
    }
    for form in forms:
        found |= _in_base64(form.encode(errors="replace"))
    return found


def _escapings(text: str) -> set[str]:
    """For a URL, and for XML or HTML."""
    if text.isascii() and text.isalnum():
        return set()
    raw = text.encode(errors="replace")
    # The last is as in JavaScript's encodeURIComponent.
    in_urls = {quote_plus(raw), *(quote(raw, safe) for safe in ("", "/", "!*'()"))}
    in_urls |= {_PERCENT.sub(lambda found: found[0].lower(), each) for each in in_urls}
    in_xml = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if in_xml == text and '"' not in text and "'" not in text:
        return in_urls
    escaped = (in_xml.replace('"', double).replace("'", single) for double, single in _XML_QUOTES)
    return in_urls.union(*({each, *_as_json(each)} for each in escaped))


def _in_base64(secret: bytes) -> dict[str, Reach]:
    """By itself, and the characters that it alone decides at each of its three alignments."""
    reach = Reach.ANYWHERE if len(secret) >= _SHORTEST_IN_BASE64 else Reach.WHOLE_VALUE
    found = {base64.b64encode(each).decode() for each in (secret, secret + b"\n") if secret.strip()}
    for before in range(3) if reach is Reach.ANYWHERE else ():
        encoded = base64.b64encode(bytes(before) + secret).decode()
        found.add(encoded[-(-before * 8 // 6) : (before + len(secret)) * 8 // 6])
    return dict.fromkeys(found | {each.translate(_URL_SAFE_ALPHABET) for each in found}, reach)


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
