"""The text that a link to a result asks for, found as a search finds it."""

import re

from markupsafe import Markup, escape

_LONGEST = 100  # Enough to find the place, and it bounds the time that matching takes.
_MOST_MARKS = 200
# Also as JSON writes them, for a field that only the raw result shows.
_SPACE = r"(?:\s|\\[nrt])+"
_ESCAPED = {'"': r'\\?"', "\\": r"\\\\?"}


class Sought:
    """Case and the kind of white space do not matter. With no text, it is nowhere."""

    def __init__(self, text: str = "") -> None:
        self.text = " ".join(text.split())
        words = self.text[:_LONGEST].split()
        parts = ("".join(_ESCAPED.get(each, re.escape(each)) for each in word) for word in words)
        self._pattern = re.compile(_SPACE.join(parts), re.IGNORECASE) if words else None

    def span_in(self, text: str) -> tuple[int, int] | None:
        found = self._pattern.search(text) if self._pattern else None
        return found.span() if found else None

    def marked(self, text: str) -> Markup:
        if not self._pattern:
            return escape(text)
        parts: list[str] = []
        done = 0
        for _, found in zip(range(_MOST_MARKS), self._pattern.finditer(text), strict=False):
            parts += [text[done : found.start()], Markup("<mark>{}</mark>").format(found[0])]
            done = found.end()
        return Markup().join([*parts, text[done:]])
