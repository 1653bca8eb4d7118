"""Terminal escapes in a log. Only colours are kept: the rest could rewrite a reader's screen."""

import re

COLOUR = r"\x1b\[[0-9;]{0,40}m"
_COLOUR = re.compile(COLOUR)
_NOT_TEXT = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # cursor movement and the like
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, device strings
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)


def keep_only_colours(text: str) -> str:
    return _NOT_TEXT.sub(lambda found: found[0] if _COLOUR.fullmatch(found[0]) else "", text)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)
