"""Matching an answer to its question's pattern, in bounded time and with Python's meaning."""

import math
import re
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from webapp.core.storage.off_loop import Lane

_SECONDS = 1
# The linear engine cannot be interrupted, and holds up the loop. So it gets only small work.
_LONGEST_PLAIN, _LONGEST_WRITTEN_OUT = 1000, 5000
_COUNT = re.compile(r"(\d+),?\}")
# All that Rust's linear-time engine reads as Python does, given printable ASCII to match.
_ESCAPE = r"\\[dDsSwW.\\+*?()|\[\]{}^$/-]"
_IN_A_CLASS = rf"(?!--|&&|~~)(?:{_ESCAPE}|[ -Z^-~])"
_ATOM = rf"{_ESCAPE}|\[\^?+(?:{_IN_A_CLASS})++\]|[ -#%-',->@-Z_-z~]"
_REPEAT = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??"
_READ_ALIKE = re.compile(rf"(?:(?:{_ATOM}|\))(?:{_REPEAT})?|\((?:\?:)?|[|^$])*+")
# An escape, a class, or a brace that starts no count.
_PART = re.compile(r"\\N\{.*?\}|\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\{(?!\d*,?\d*\})")

_matching = Lane("patterns", 2)


def matches(pattern: str, answer: str) -> bool:
    """Raises ValueError if that takes too long to tell."""
    is_plain = len(answer) <= _LONGEST_PLAIN and answer.isascii() and answer.isprintable()
    if not (is_plain and (linear := _linear(pattern))):
        return _matching.run(_matches_in_time, pattern, answer)
    return linear.isinstance_python(answer)


@lru_cache(maxsize=256)
def _linear(pattern: str) -> SchemaValidator | None:
    written_out = len(pattern) * math.prod(int(each) or 1 for each in _COUNT.findall(pattern))
    if written_out > _LONGEST_WRITTEN_OUT or not _READ_ALIKE.fullmatch(pattern):
        return None
    try:
        return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$"))
    except SchemaError:
        return None


def _matches_in_time(pattern: str, answer: str) -> bool:
    import regex  # Late, since most servers never need it.

    literal = _PART.sub(_without_extensions, pattern)
    try:
        return bool(regex.fullmatch(literal, answer, timeout=_SECONDS, concurrent=True))
    except TimeoutError:
        raise ValueError(
            f"In {_SECONDS} second, this could not be matched to the pattern {pattern}. "
            "It probably does not fit. If it does, the template needs a simpler pattern."
        ) from None
    except regex.error as error:
        raise ValueError(f"The template's pattern {pattern} cannot be used: {error}.") from None


def _without_extensions(part: re.Match[str]) -> str:
    """To `regex`, `{e}` allows errors and `[[:alpha:]]` is a class. To Python they are text."""
    if part[0].startswith("["):
        return "[" + re.sub(r"(\\.)|\[", lambda each: each[1] or r"\[", part[0][1:])
    return r"\{" if part[0] == "{" else part[0]
