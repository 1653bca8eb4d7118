"""Matching an answer to its question's pattern, in bounded time and with Python's meaning."""

import re

from webapp.core.storage.off_loop import Lane

_SECONDS = 1
_LONGEST_WRITTEN_OUT = 20_000
_ESCAPE_OR_CLASS = r"\\N\{.*?\}|\\.|\[\^?\]?(?:\\.|[^]\\])*\]"
_ALSO_A_PLAIN_BRACE = re.compile(rf"{_ESCAPE_OR_CLASS}|\{{(?!\d*,?\d*\}})")
_PIECE = re.compile(rf"{_ESCAPE_OR_CLASS}|\(\?#[^)]*\)|\{{(\d+)(?:,\d*)?\}}|\S")

_matching = Lane("patterns", 2)


def matches(pattern: str, answer: str) -> bool:
    """Raises ValueError if that takes too long to tell."""
    check_size(pattern)
    return _matching.run(_matches_in_time, pattern, answer)


def check_size(pattern: str) -> None:
    """Compiling writes each repeat out, and no time limit covers that."""
    groups = [[0]]
    for piece in _PIECE.finditer(pattern):
        if piece[1]:
            groups[-1][-1] *= int(piece[1]) + 1
        elif piece[0] == "(":
            groups.append([0])
        elif piece[0] == ")" and groups[1:]:
            inner = sum(groups.pop())
            groups[-1].append(inner)
        elif piece[0] == "+":
            groups[-1][-1] *= 2
        elif not piece[0].startswith("(?#"):
            groups[-1].append(1)
    if sum(map(sum, groups)) > _LONGEST_WRITTEN_OUT:
        raise ValueError(
            f"With its repeats written out, the pattern has over {_LONGEST_WRITTEN_OUT} parts. "
            "Use smaller counts, and `min` and `max` for the length."
        )


def _matches_in_time(pattern: str, answer: str) -> bool:
    import regex  # Late, since most servers never need it.

    literal = _ALSO_A_PLAIN_BRACE.sub(_without_extensions, pattern)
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
