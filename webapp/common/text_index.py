"""Finding any of many texts in another, in a time that does not grow with their number."""

from collections.abc import Collection, Iterator

import ahocorasick

# The automaton holds only each text's start, so that a large vaulted file costs little memory.
_START_CHARACTERS = 12
_SMALLEST_PART = 128


class TextIndex:
    """One thread may add while another searches."""

    def __init__(self) -> None:
        self._parts: tuple[_Part, ...] = ()

    def add(self, texts: Collection[str]) -> None:
        # An automaton cannot grow. Rebuilding only the small ones keeps many adds cheap.
        parts, merged = list(self._parts), set(texts)
        while parts and len(parts[-1].texts) < max(_SMALLEST_PART, 2 * len(merged)):
            merged |= parts.pop().texts
        if merged:
            self._parts = (*parts, _Part(merged))

    def find(self, text: str) -> Iterator[tuple[int, str]]:
        """Each position and what stands there, in no order. They may overlap."""
        for part in self._parts:
            for last, (start_length, lengths) in part.automaton.iter(text):
                position = last + 1 - start_length
                for length in lengths:
                    if (found := text[position : position + length]) in part.texts:
                        yield position, found


class _Part:
    def __init__(self, texts: set[str]) -> None:
        self.texts = texts
        lengths: dict[str, set[int]] = {}
        for text in texts:
            lengths.setdefault(text[:_START_CHARACTERS], set()).add(len(text))
        self.automaton = ahocorasick.Automaton()
        for start, of_start in lengths.items():
            self.automaton.add_word(start, (len(start), of_start))
        self.automaton.make_automaton()
