from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

_MOST_MATCHED = 3000  # The time to match lines grows with their square.


def edited_lines(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Those removed and those added. A line that has moved is both."""
    start = _count_alike(old, new)
    end = _count_alike(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _MOST_MATCHED:
        return old, new
    edits = [each for each in SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    removed = [line for _, first, last, _, _ in edits for line in old[first:last]]
    return removed, [line for _, _, _, first, last in edits for line in new[first:last]]


def _count_alike(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))
