"""Replacing known secrets in text and in JSON values, by the rule in `masking`."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from webapp.common.escapes import COLOUR
from webapp.common.masking import MASK, Reach, spellings
from webapp.common.text_index import TextIndex

_LOOK_BACK = 60
# These end in a letter, and yet a word starts after them. The last is as in `mysql -pSECRET`.
_BEFORE_A_WORD = re.compile(rf"(?:{COLOUR}|\\u001b\[[0-9;]*m|\\[nrt]|(?<![\w-])-[a-zA-Z])\Z")
_IN_A_NUMBER = re.compile(r"\d\.\d")
_BEFORE_A_VALUE = re.compile(rf"""(?:(?:\A|\n|\\n|{COLOUR})[ +-]*|: +|(?<!\w)["'])\Z""")
_AFTER_A_VALUE = re.compile(r""",?(?:\Z|[\n\r\x1b}]|\\[nr]|\\*["'])|, ["]""")
_AFTER_AN_ASSIGNMENT = re.compile(r"""\Z|[\s\x1b\\"',;&)]""")
OUTCOME_FIELDS = frozenset(
    {
        *("changed", "failed", "skipped", "unreachable", "rc", "attempts", "retries"),
        *("started", "finished", "changed_when_result", "failed_when_result"),
    }
)
"""In a result, the flags and counts that say how the task went."""

_SHORTEST_NUMBER = 4
_CONTEXT = 4096
_COLOURS = re.compile(COLOUR)
# YAML output breaks a long value at its spaces, and indents what follows.
_FOLD = re.compile(rf"(?:{COLOUR})?\n(?:{COLOUR})? +")
# As `base64` and PEM break their lines, also inside JSON.
_WRAP = re.compile(r"\n(?<=[\w+/]{60}\n) *|\r\n(?<=[\w+/]{60}\r\n)|\\n(?<=[\w+/]{60}\\n)")
_SHORTEST_IN_BYTES = 4

Span = tuple[int, int]


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: set[str] = set()
        self._reaches: dict[str, Reach] = {}
        self._variables: dict[str, str] = {}
        self._index = TextIndex()
        self._has_spaces = False
        self._longest = 0
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        new = {secret for secret in secrets if secret.strip()} - self.secrets
        unindexed = set()
        for secret in new:
            for spelling, reach in spellings(secret).items():
                self._reaches[spelling] = max(reach, self._reaches.get(spelling, reach))
                unindexed.add(spelling)
        if new:
            self._has_spaces |= any(" " in secret.strip() for secret in new)
            self._index.add(unindexed)
            self._longest = max([self._longest, *map(len, unindexed)])
            self.secrets |= new

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """These are masked only beside their names: in an object, and as a program lists them."""
        self._variables |= variables
        written = {
            each
            for name, value in variables.items()
            for each in (
                *(f"{name}={value}", f"{name}={json.dumps(value)[1:-1]}", f"{name}: {value}"),
                *(f'{name}="{value}"', f"{name}='{value}'", f"{name}: '{value}'"),
                *(f'"{name}": {json.dumps(value, ensure_ascii=False)}', f"'{name}': {value!r}"),
            )
        }
        self._reaches |= dict.fromkeys(written, Reach.WHOLE_WORD)
        self._index.add(written)
        self._longest = max([self._longest, *map(len, written)])

    def may_be_in(self, text: str) -> bool:
        return any(self._index.find(text))

    def is_in(self, pieces: Iterable[str]) -> bool:
        """For what cannot be masked, as an archive. In that, any few characters occur by chance."""
        held = ""
        for piece in pieces:
            certain, ordinary = self._find(text := held + piece)
            if certain or any(end - start >= _SHORTEST_IN_BYTES for start, end in ordinary):
                return True
            held = text[-2 * self._longest - _CONTEXT :]
        return False

    def text(self, text: str, spared: re.Pattern[str] = _COLOURS, names: Iterable[str] = ()) -> str:
        """An ordinary value stays where it is in a match of `spared`, or in one of the `names`."""
        certain, ordinary = self._find(text)
        if ordinary:
            for places in ([each.span() for each in spared.finditer(text)], *_places(names, text)):
                ordinary = _outside(ordinary, places)
        return _replace(text, certain + ordinary)

    def pieces(self, pieces: Iterable[str]) -> Iterator[str]:
        """Mask a long text in pieces, holding back any end in which a secret could begin."""
        held = ""
        for piece in pieces:
            text = held + piece
            certain, ordinary = self._find(text)
            spans = sorted(certain + ordinary)
            # Folding makes a secret longer. A line's start keeps what says if a word stands alone.
            cut = max(0, len(text) - 2 * self._longest - _CONTEXT)
            cut = text.rfind("\n", max(0, cut - _CONTEXT), cut) + 1 or cut
            for start, end in reversed(spans):
                cut = start if start < cut <= end else cut
            yield _replace(text[:cut], [span for span in spans if span[0] < cut])
            held = text[cut:]
        certain, ordinary = self._find(held)
        yield _replace(held, certain + ordinary)

    def name(self, name: str, written: str | None = None) -> str:
        """An ordinary value stays, unless a template put it there: `written` is the template."""
        certain, ordinary = self._find(name)
        added = [(a, b) for a, b in ordinary if written and name[a:b] not in written]
        return _replace(name, certain + added)

    def value(self, value: Any, holds_variables: bool = False) -> Any:
        """Mask the values in a JSON value. Keys stay as they are.

        Modules return many flags and small numbers of their own, so those are hidden only in what
        `holds_variables`.
        """
        if not self._reaches:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                key: MASK
                if key in self._variables and self._variables[key] == each
                else self.value(each, holds_variables and key not in OUTCOME_FIELDS)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self.value(each, holds_variables) for each in value]
        if value is not None and (written := str(value)) in self._reaches:
            is_long_number = not isinstance(value, bool) and len(written) >= _SHORTEST_NUMBER
            return MASK if holds_variables or is_long_number else value
        return value

    def _find(self, text: str) -> tuple[list[Span], list[Span]]:
        """Where the secrets are that count anywhere, and where the ordinary ones stand alone."""
        certain: list[Span] = list(self._broken(text, _FOLD, " ")) if self._has_spaces else []
        if self.secrets and len(text) > 60:
            certain += self._broken(text, _WRAP, "")
        ordinary: list[Span] = []
        for start, spelling in self._index.find(text):
            reach, end = self._reaches[spelling], start + len(spelling)
            if reach is Reach.ANYWHERE:
                certain.append((start, end))
            elif (_is_whole_word if reach is Reach.WHOLE_WORD else _is_whole_value)(
                text, start, end
            ):
                ordinary.append((start, end))
        return certain, ordinary

    def _broken(self, text: str, breaks: re.Pattern[str], joint: str) -> Iterator[Span]:
        """The secrets that are there once each of the line breaks has become `joint` again."""
        starts, shifts = [], [0]
        for fold in breaks.finditer(text):
            starts.append(fold.start() - shifts[-1])
            shifts.append(shifts[-1] + len(fold[0]) - len(joint))
        for start, spelling in self._index.find(breaks.sub(joint, text)) if starts else ():
            if joint in spelling and self._reaches[spelling] is Reach.ANYWHERE:
                end = start + len(spelling)
                yield (
                    start + shifts[bisect_right(starts, start - len(joint))],
                    end + shifts[bisect_left(starts, end)],
                )


def _places(names: Iterable[str], text: str) -> Iterable[list[Span]]:
    for name in names:
        yield [found.span() for found in re.finditer(re.escape(name), text)]


def _outside(spans: list[Span], places: list[Span]) -> list[Span]:
    """Those of `spans` that start in none of `places`, which are in order."""
    starts = [start for start, _ in places]

    def is_inside(position: int) -> bool:
        index = bisect_right(starts, position)
        return index > 0 and position < places[index - 1][1]

    return [span for span in spans if not is_inside(span[0])]


def _replace(text: str, spans: list[Span]) -> str:
    """Secrets that overlap or touch become one mask."""
    if not spans:
        return text
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not pieces:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _is_whole_word(text: str, start: int, end: int) -> bool:
    if _continues(text[end - 1], text[end : end + 1]) or _IN_A_NUMBER.match(text, end - 1):
        return False
    if start >= 2 and _IN_A_NUMBER.match(text, start - 2):
        return False
    if start and _continues(text[start], text[start - 1]):
        return bool(_BEFORE_A_WORD.search(text, max(0, start - _LOOK_BACK), start))
    return True


def _is_whole_value(text: str, start: int, end: int) -> bool:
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
