"""Whether a piece of text stands alone, as a word or as a value, in output that Ansible prints."""

import re

from webapp.common.escapes import COLOUR

_LOOK_BACK = 60
# These end in a letter, and yet a word starts after them. The last is as in `mysql -pSECRET`.
_BEFORE_A_WORD = re.compile(rf"(?:{COLOUR}|\\u001b\[[0-9;]*m|\\[nrt]|(?<![\w-])-[a-zA-Z])\Z")
_IN_A_NUMBER = re.compile(r"\d\.\d")
_BEFORE_A_VALUE = re.compile(rf"""(?:(?:\A|\n|\\n|{COLOUR})[ +-]*|: +|(?<!\w)["'])\Z""")
_AFTER_A_VALUE = re.compile(r""",?(?:\Z|[\n\r\x1b}]|\\[nr]|\\*["'])|, ["]""")
_AFTER_AN_ASSIGNMENT = re.compile(r"""\Z|[\s\x1b\\"',;&)]""")


def is_whole_word(text: str, start: int, end: int) -> bool:
    if _continues(text[end - 1], text[end : end + 1]) or _IN_A_NUMBER.match(text, end - 1):
        return False
    if start >= 2 and _IN_A_NUMBER.match(text, start - 2):
        return False
    if start and _continues(text[start], text[start - 1]):
        return bool(_BEFORE_A_WORD.search(text, max(0, start - _LOOK_BACK), start))
    return True


def is_whole_value(text: str, start: int, end: int) -> bool:
    """A whole line, all that is in quotes, or all that follows `=` or `: `."""
    if text[start - 1 : start] == "=":
        return bool(_AFTER_AN_ASSIGNMENT.match(text, end))
    return bool(
        _AFTER_A_VALUE.match(text, end)
        and _BEFORE_A_VALUE.search(text, max(0, start - _LOOK_BACK), start)
    )


def _continues(character: str, neighbour: str) -> bool:
    return _is_in_words(character) and _is_in_words(neighbour)


def _is_in_words(character: str) -> bool:
    """Not for a script without case, such as Chinese, which puts no space between its words."""
    return character.isdigit() or character == "_" or character.lower() != character.upper()
